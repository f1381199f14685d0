//! A value apart from its Rust type, for logs and tools.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// A field's value or an argument, in a form that needs no game to read.
///
/// With serde it is the plain JSON that one would expect. `Display` escapes its texts.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// `None` or `()`.
    Nothing,
    /// A `bool`.
    Bool(bool),
    /// An integer that is not negative.
    Unsigned(u64),
    /// A negative integer.
    Signed(i64),
    /// A float.
    Float(f64),
    /// A string, an id, the name of a plain variant, or bytes in hexadecimal.
    Text(String),
    /// A vector, tuple, list or set; or a map, as a list of pairs.
    List(Vec<Value>),
    /// A struct's fields, or a variant's name and its content.
    Named(BTreeMap<String, Value>),
}

impl Value {
    pub(crate) fn integer(number: i128) -> Self {
        let signed =
            || number.try_into().map_or_else(|_| Self::Text(number.to_string()), Self::Signed);
        number.try_into().map_or_else(|_| signed(), Self::Unsigned)
    }

    /// By way of its text, so that an `f32` keeps its own few digits. JSON has no NaN or infinity.
    pub(crate) fn float(number: impl Display) -> Self {
        let text = number.to_string();
        text.parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .map_or(Self::Text(text), Self::Float)
    }

    pub(crate) fn bytes(bytes: &[u8]) -> Self {
        Self::Text(
            bytes
                .iter()
                .flat_map(|byte| [byte >> 4, byte & 15])
                .filter_map(|digit| char::from_digit(digit.into(), 16))
                .collect(),
        )
    }
}

/// A struct, or with a `name` a variant. The parts of a tuple have empty names.
pub fn show_parts(name: &str, mut parts: Vec<(&str, Value)>) -> Value {
    let content = match parts[..] {
        [] if !name.is_empty() => return Value::Text(name.to_owned()),
        [("", _)] => parts.remove(0).1,
        [("", _), ..] => Value::List(parts.into_iter().map(|(_, value)| value).collect()),
        _ => {
            Value::Named(parts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
        }
    };
    if name.is_empty() { content } else { Value::Named([(name.to_owned(), content)].into()) }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("none"),
            Self::Bool(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::List(values) => {
                write!(f, "[{}]", values.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Named(parts) => {
                let parts =
                    parts.iter().map(|(name, value)| format!("{}: {value}", name.escape_debug()));
                write!(f, "{{{}}}", parts.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
