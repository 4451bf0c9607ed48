//! Asks DNS, registries and web servers about URLs: the only part of gannet that connects out.
//!
//! A [`Client`] answers batches of questions concurrently behind a blocking call. A failure or a
//! refusal is never an error: it is an answer without values, which says why.
//!
//! ```no_run
//! use gannet_lookup::{Client, Settings};
//! use gannet_url::lookup::{Group, Oracle, Subject};
//!
//! let client = Client::new(Settings::default())?;
//! let subject = Subject::new("https://example.com/", &gannet_url::Lexicon::basic()).unwrap();
//! println!("{}", client.ask(&[(Group::Registration, &subject)], &|_| false)[0].found);
//! # Ok::<(), gannet_lookup::Error>(())
//! ```

mod address;
mod client;
mod dns;
mod download;
mod failure;
mod html;
mod limits;
mod page;
mod rdap;
mod registration;
mod settings;
mod tls;
mod web;
mod whois;

pub use address::AddressRules;
pub use client::Client;
pub use download::download;
pub use failure::Error;
pub use html::Markup;
pub use ipnet::IpNet;
pub use registration::Record;
pub use settings::{Settings, address_range, resolver_address};
pub use url::Url;
