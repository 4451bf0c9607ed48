//! The real binary, run as users run it. These tests are one program so that it links once.

mod lookups;
mod manual;
mod models;
mod real_data;
mod sandbox;
mod scan;
mod stored;
mod studies;
mod tables;
mod url_training;
