//! JSON that is read only as far as it is asked about. A log's lines hold far more than is used.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A value that is known to be well formed.
#[derive(Debug, Clone, Copy)]
pub struct Json<'t>(&'t str);

/// The members of an object, in order.
#[derive(Debug, Default)]
pub struct JsonObject<'t>(pub Vec<(Cow<'t, str>, Json<'t>)>);

#[derive(Deserialize)]
struct Text<'t>(#[serde(borrow)] Cow<'t, str>);

impl<'t> JsonObject<'t> {
    /// Reads a text that holds one object and nothing else.
    pub fn parse(text: &'t str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// The last member called `key`, or `null`.
    pub fn get(&self, key: &str) -> Json<'t> {
        self.0.iter().rfind(|(own, _)| own == key).map_or(Json("null"), |&(_, value)| value)
    }
}

impl<'t> Json<'t> {
    /// The value as it was written.
    pub fn written(self) -> &'t str {
        self.0
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// The content of a string.
    pub fn string(self) -> Option<Cow<'t, str>> {
        let inner = self.0.strip_circumfix('"', '"')?;
        if !inner.bytes().any(|byte| byte == b'\\') {
            return Some(inner.into());
        }
        // Half a surrogate pair is well formed, but is no text.
        Some(serde_json::from_str(self.0).map_or(inner.into(), |Text(text)| text))
    }

    /// The content of a string, or the spelling of a number or a truth value.
    pub fn scalar(self) -> Option<Cow<'t, str>> {
        self.string().or_else(|| (!self.0.starts_with(['{', '[', 'n'])).then_some(self.0.into()))
    }

    /// The members of an object.
    pub fn object(self) -> Option<JsonObject<'t>> {
        self.0.starts_with('{').then(|| JsonObject::parse(self.0).ok())?
    }

    /// The first item of an array.
    pub fn first(self) -> Option<Self> {
        let items: Vec<&RawValue> = self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())??;
        items.first().map(|item| Self(item.get()))
    }
}

impl<'t> Deserialize<'t> for JsonObject<'t> {
    fn deserialize<D: Deserializer<'t>>(source: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'t> Visitor<'t> for Members {
            type Value = JsonObject<'t>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                let mut members = Vec::with_capacity(32);
                while let Some((Text(key), value)) = map.next_entry::<Text, &RawValue>()? {
                    members.push((key, Json(value.get())));
                }
                Ok(JsonObject(members))
            }
        }
        source.deserialize_map(Members)
    }
}
