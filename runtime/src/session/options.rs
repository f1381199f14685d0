//! The options with which a game starts or a client joins.

use std::fmt::{self, Debug};

/// Named texts, such as a player's name and a password. `Debug` shows the names only.
///
/// ```
/// let (address, options) = netrole::Options::split("example.org:7777?name=Ann?team=1");
/// assert_eq!((address, options.get("team")), ("example.org:7777", Some("1")));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Options(pub(crate) Vec<(String, String)>);

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Splits `address?name=value?name=value` into the address and the options.
    ///
    /// A name without `=` has an empty value. `%3F` stands for `?` and `%25` for `%`, as in a URL.
    pub fn split(text: &str) -> (&str, Self) {
        let mut parts = text.split('?');
        let address = parts.next().unwrap_or_default();
        let pairs = parts
            .filter(|part| !part.is_empty())
            .map(|part| part.split_once('=').unwrap_or((part, "")));
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        (
            address,
            pairs.fold(Self::new(), |options, (name, value)| {
                options.with(decode(name), decode(value))
            }),
        )
    }

    /// Sets an option, in place of any with the same name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, value.into()));
        self
    }

    /// The value of an option. On a server it is a stranger's text: check it before use.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find_map(|(other, value)| (other == name).then_some(value))
    }

    /// The names and values, in the order in which they were set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Options ")?;
        f.debug_set().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

impl serde::Serialize for Options {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> serde::Deserialize<'de> for Options {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let options = std::collections::BTreeMap::<String, String>::deserialize(deserializer)?;
        Ok(Self(options.into_iter().collect()))
    }
}
