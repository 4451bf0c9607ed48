//! RDAP domain replies (RFC 9083) and the bootstrap file (RFC 9224).

use std::collections::HashMap;

use chrono::NaiveDate;
use serde_json::Value;

use crate::Record;
use crate::failure::one_line;

/// The RDAP base URL of each suffix.
pub(crate) struct Bootstrap(HashMap<String, String>);

impl Bootstrap {
    pub fn parse(json: &[u8]) -> Option<Self> {
        let (file, mut bases) = (serde_json::from_slice::<Value>(json).ok()?, HashMap::new());
        for service in file["services"].as_array()? {
            let best = texts(&service[1]).min_by_key(|url| !url.starts_with("https:"));
            bases.extend(
                texts(&service[0]).filter_map(|suffix| Some((suffix.to_lowercase(), best?.to_owned()))),
            );
        }
        Some(Self(bases))
    }

    /// The base for the longest suffix of `domain` that has one.
    pub fn base(&self, domain: &str) -> Option<&str> {
        domain.match_indices('.').find_map(|(dot, _)| self.0.get(&domain[dot + 1..])).map(String::as_str)
    }
}

impl Record {
    /// Reads an RDAP reply. Anything but a domain object gives `None`.
    pub fn from_rdap(json: &[u8]) -> Option<Self> {
        let reply: Value = serde_json::from_slice(json).ok()?;
        let is_domain =
            reply["objectClassName"].as_str().map_or(reply["ldhName"].is_string(), |class| class == "domain");
        let latest = |actions: &[&str]| {
            let events = items(&reply["events"]).filter(|event| {
                event["eventAction"].as_str().is_some_and(|action| actions.contains(&action))
            });
            events
                .filter_map(|event| {
                    Some(NaiveDate::parse_and_remainder(event["eventDate"].as_str()?, "%F").ok()?.0)
                })
                .max()
        };
        let registrar =
            items(&reply["entities"]).find(|entity| texts(&entity["roles"]).any(|role| role == "registrar"));
        let name = registrar.and_then(|entity| {
            let full_name = items(&entity["vcardArray"][1]).find(|field| field[0] == "fn");
            full_name
                .and_then(|field| field[3].as_str())
                .filter(|name| !name.is_empty())
                .or(entity["handle"].as_str())
        });
        is_domain.then(|| Self {
            created: latest(&["registration"]),
            expires: latest(&["expiration"]),
            registrar: name.map(one_line),
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}
