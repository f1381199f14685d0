//! Reads the description of a field back into a tree, as far as a save cares about it.

use std::ops::RangeInclusive;

/// A file may nest deeper than any real type does.
const MAX_DEPTH: usize = 64;

pub(super) type Members = Vec<(String, Type)>;

/// Quantisers, bounds, boxes and the names of foreign types are left out, since a save has none of them.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Integer(RangeInclusive<i128>),
    Float,
    Option(Box<Self>),
    Result(Box<[Self; 2]>),
    /// With its length, if that is fixed. A map is a list of pairs.
    List(Box<Self>, Option<usize>),
    Tuple(Vec<Self>),
    /// A struct or an enum, with its variants. A struct has one without a name.
    Named(String, Vec<(String, Members)>),
    /// A type inside itself.
    Recursion,
    /// Any other, which is compared by this text.
    Other(String),
}

impl Type {
    pub(super) fn parse(text: &str) -> Self {
        Parser(text).ty(0).unwrap_or_else(|| {
            Self::Other(text.split(", default ").next().unwrap_or(text).to_owned())
        })
    }
}

struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eat(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).map(|rest| self.0 = rest).is_some()
    }

    fn take_until(&mut self, mut is_end: impl FnMut(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(&mut is_end).unwrap_or(self.0.len()));
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take_until(|c| !c.is_alphanumeric() && c != '_')
    }

    /// What is left of a type: its options, or a Rust type's name with all of its brackets.
    fn rest(&mut self) -> &'a str {
        let mut depth = 0;
        self.take_until(|c| {
            depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
            depth < 0 || depth == 0 && ",;".contains(c)
        })
    }

    /// What `item` reads, between commas, up to `end`.
    fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            (items.is_empty() || self.eat(", ")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn types<const N: usize>(&mut self, end: &str, depth: usize) -> Option<[Type; N]> {
        self.list(end, |this| this.ty(depth + 1))?.try_into().ok()
    }

    fn members(&mut self, depth: usize) -> Option<Members> {
        self.list(")", |this| {
            let mut ahead = Parser(this.0);
            let name = Some(ahead.word()).filter(|_| ahead.eat(": "));
            if name.is_some() {
                this.0 = ahead.0;
            }
            Some((name.unwrap_or_default().to_owned(), this.ty(depth + 1)?))
        })
    }

    fn ty(&mut self, depth: usize) -> Option<Type> {
        (depth < MAX_DEPTH).then_some(())?;
        let ty = match self.word() {
            "" if self.eat("(") => Type::Tuple(self.list(")", |this| this.ty(depth + 1))?),
            "" if self.eat("[") => {
                let [element] = self.types("; ", depth)?;
                let len = self.word().parse().ok().filter(|_| self.eat("]"))?;
                Type::List(element.into(), Some(len))
            }
            "" => return None,
            "Result" if self.eat("(") => Type::Result(self.types(")", depth)?.into()),
            "Map" if self.eat("<") => {
                Type::List(Type::Tuple(self.types::<2>(">", depth)?.into()).into(), None)
            }
            name @ ("Option" | "Box" | "List" | "Set") if self.eat("<") => {
                let [inner] = self.types(">", depth)?;
                match name {
                    "Option" => Type::Option(inner.into()),
                    "Box" => inner,
                    _ => Type::List(inner.into(), None),
                }
            }
            name => self.named(name, depth)?,
        };
        self.rest();
        Some(ty)
    }

    fn named(&mut self, name: &str, depth: usize) -> Option<Type> {
        if self.eat("(") {
            return Some(Type::Named(name.to_owned(), vec![(String::new(), self.members(depth)?)]));
        }
        let mut variants = Vec::new();
        while self.eat(" | ") {
            let variant = Some(self.word()).filter(|_| self.eat("("))?;
            variants.push((variant.to_owned(), self.members(depth)?));
        }
        let integer = |bits: u32, is_signed: bool| {
            let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
            Type::Integer(lowest..=lowest + (1 << bits) - 1)
        };
        Some(match name {
            _ if !variants.is_empty() => Type::Named(name.to_owned(), variants),
            "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => {
                integer(name[1..].parse().ok()?, name.starts_with('i'))
            }
            "f32" | "f64" => Type::Float,
            "Bytes" => Type::List(integer(8, false).into(), None),
            "Id" | "AnyId" => Type::Other("AnyId".to_owned()),
            "bool" | "String" | "ClientId" | "Timer" => Type::Other(name.to_owned()),
            "serde" => Type::Other(format!("serde{}", self.rest().split(" max_len").next()?)),
            // The name of a foreign type, and then the type as which it is coded.
            _ if self.eat(" ") => self.ty(depth + 1)?,
            _ => Type::Recursion,
        })
    }
}
