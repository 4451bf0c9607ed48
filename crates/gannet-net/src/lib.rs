//! Turns packets into flows and host windows.
