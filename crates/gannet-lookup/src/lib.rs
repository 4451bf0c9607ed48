//! Asks DNS, registries and web servers about URLs.
