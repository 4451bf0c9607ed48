//! The real binary, run as users run it. These tests are one program so that it links once.

mod costly;
mod docs;
mod evasion;
mod limits;
mod logs;
mod lookups;
mod mail;
mod manual;
mod models;
mod network;
mod network_models;
mod network_real;
#[cfg(unix)]
mod page;
mod payloads;
mod real_data;
mod sandbox;
mod scan;
mod server;
mod service;
mod squid;
mod stored;
mod studies;
mod tables;
mod upkeep;
mod url_training;
