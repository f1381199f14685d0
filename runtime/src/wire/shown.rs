//! A value apart from its Rust type, for logs and tools.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// A field's value or an argument, in a form that needs no game to read.
///
/// With serde it is the plain JSON that one would expect. `Display` escapes its texts.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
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

    /// Both values without the members that are the same in them, if they are structs.
    pub(crate) fn differing_parts(&self, other: &Self) -> [Self; 2] {
        let (Self::Named(a), Self::Named(b)) = (self, other) else {
            return [self.clone(), other.clone()];
        };
        [(a, b), (b, a)].map(|(own, other)| {
            let differing = own.iter().filter(|(name, value)| other.get(*name) != Some(value));
            Self::Named(differing.map(|(name, value)| (name.clone(), value.clone())).collect())
        })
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

// The derive would copy each level once for every level around it.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visits {
    ($($method:ident($($name:ident: $type:ty)?) => $value:expr;)*) => {$(
        fn $method<E>(self $(, $name: $type)?) -> Result<Value, E> {
            Ok($value)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value as JSON has them")
    }

    visits! {
        visit_unit() => Value::Nothing;
        visit_none() => Value::Nothing;
        visit_bool(value: bool) => Value::Bool(value);
        visit_u64(number: u64) => Value::Unsigned(number);
        visit_i64(number: i64) => Value::integer(number.into());
        visit_f64(number: f64) => Value::Float(number);
        visit_str(text: &str) => Value::Text(text.to_owned());
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| pairs.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Value::Named)
    }
}
