//! Collects the author's mistakes, so that one compile reports them all.

use std::fmt::Display;
use std::ops::RangeInclusive;

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Expr, Ident, Lit, Meta, UnOp};

#[derive(Default)]
pub struct Mistakes(Vec<syn::Error>);

/// The value of a literal. Any other constant is checked by the compiler.
pub fn literal(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(int) => int.base10_parse().ok(),
            Lit::Float(float) => float.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            literal(&unary.expr).map(|value| -value)
        }
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

/// How each option that is more than a word is written.
const EXAMPLES: [(&str, &str); 25] = [
    ("since", "since = 2"),
    ("was", "was = \"old_name\""),
    ("migrate", "migrate = method_name"),
    ("fallback", "fallback = Other"),
    ("if", "if = \"net.owner\""),
    ("notify", "notify = method_name"),
    ("validate", "validate = method_name"),
    ("from", "from = owner"),
    ("quantize", "quantize(step = 0.01)"),
    ("step", "step = 0.01"),
    ("range", "range = 0.0..=1.0"),
    ("bits", "bits = 8"),
    ("max_len", "max_len = 64"),
    ("with", "with = OwnWireType"),
    ("tolerance", "tolerance = 0.1"),
    ("snap", "snap = 2.0"),
    ("priority", "priority = 2.0"),
    ("update_rate", "update_rate = 10"),
    ("cull_distance", "cull_distance = 100.0"),
    ("audible_radius", "audible_radius = 20.0"),
    ("lifespan", "lifespan = 3.0"),
    ("remote_role", "remote_role = dumb"),
    ("implements", "implements(TraitName)"),
    ("timeout", "timeout = 10.0"),
    ("crate", "crate = path::to::netrole"),
];

/// darling lists the options only of an attribute that has few.
const OPTIONS: [(&str, &str); 3] = [
    (
        "actor",
        "priority, update_rate, cull_distance, audible_radius, lifespan, always_relevant, owner_only, \
        temporary, optional, dormant, hidden, blocks_players, remote_role, implements, since, transient, was, migrate, crate",
    ),
    (
        "replicate",
        "if, reset, quantize, max_len, serde, with, notify, location, velocity, predict, \
        interpolate, rewind, tolerance, snap, from, validate, flatten, state, since, transient, was",
    ),
    (
        "rpc",
        "server, client, multicast, reliable, unreliable, predicted, skip_owner, validate, timeout, since",
    ),
];

/// darling speaks of fields and of formats, where the author needs to hear what to write.
fn reword(error: &darling::Error, name: &str) -> String {
    let message = error.to_string();
    let (message, path) = message
        .rsplit_once(" at ")
        .filter(|(_, path)| !path.contains([' ', '`']))
        .unwrap_or((&message, ""));
    // An option that may be repeated has its index after it.
    let option =
        path.rsplit('/').next().and_then(|last| last.split('[').next()).unwrap_or_default();
    if let Some(rest) = message.strip_prefix("Unknown field: ") {
        if name == "replicate" && rest.starts_with("`owner") {
            return "to send a field to its owner alone, write `if = \"net.owner\"`".to_owned();
        }
        if name == "replicate" && rest.starts_with("`persist`") {
            return "a replicated field is saved anyway; remove `persist`".to_owned();
        }
        if name == "persist" && rest.starts_with("`since`") {
            return "clients never get this field, and an older save gives it its default; remove `since`".to_owned();
        }
        let advice =
            rest.replace(". Did you", "; did you").replace(". Available values:", "; write one of");
        let all = OPTIONS.iter().find(|(attribute, _)| *attribute == name && !advice.contains(';'));
        return format!(
            "unknown option {advice}{}",
            all.map(|(_, all)| format!("; write one of: {all}")).unwrap_or_default()
        );
    }
    if let Some(option) = message.strip_prefix("Duplicate field ") {
        return format!("{option} is given twice; remove one");
    }
    match EXAMPLES.iter().find(|(name, _)| *name == option) {
        _ if message.starts_with("this condition") => message.to_owned(),
        Some((_, example)) => format!("write `{option}` like this: `{example}`"),
        None if option.is_empty() => {
            format!("an option of `#[{name}]` is a word, or a word with a value")
        }
        None => format!("`{option}` takes no value; write the word alone, or leave it out"),
    }
}

impl Mistakes {
    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn add_at(&mut self, span: Span, message: impl Display) {
        self.0.push(syn::Error::new(span, message));
    }

    pub fn keep<T>(&mut self, result: Result<T, impl Into<syn::Error>>) -> Option<T> {
        result.map_err(|error| self.0.push(error.into())).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first mistake, as one `compile_error!`.
    pub fn first(&self) -> Option<TokenStream> {
        Some(self.0.first()?.into_iter().next()?.into_compile_error())
    }

    /// The options of all the attributes called `name`, or `None` if there is none or they are bad.
    pub fn options<T: FromMeta>(&mut self, attributes: &[Attribute], name: &str) -> Option<T> {
        let mut found =
            attributes.iter().filter(|attribute| attribute.path().is_ident(name)).peekable();
        let first = *found.peek()?;
        let mut items = Vec::new();
        for attribute in found {
            match &attribute.meta {
                Meta::Path(_) => {}
                Meta::List(list) => {
                    items.extend(self.keep(NestedMeta::parse_meta_list(list.tokens.clone()))?)
                }
                Meta::NameValue(_) => {
                    self.add(attribute, format!("options go in parentheses: `#[{name}(..)]`"))
                }
            }
        }
        let errors = match T::from_list(&items) {
            Ok(options) => return Some(options),
            Err(errors) => errors.flatten(),
        };
        for error in errors {
            let message = reword(&error, name);
            self.add_at(error.with_span(first).span(), message);
        }
        None
    }

    /// Adds a mistake unless `word` is one of `known`, with the nearest of them.
    pub fn require_one_of(&mut self, what: &str, word: &Ident, known: &[&str]) {
        let text = word.to_string();
        let likeness =
            |name: &&&str| (strsim::jaro_winkler(&text.to_lowercase(), name) * 1000.0) as u32;
        let all: Vec<_> = known.iter().map(|name| format!("`{name}`")).collect();
        match known.iter().max_by_key(likeness) {
            Some(nearest) if *nearest == text => {}
            Some(nearest) if likeness(&nearest) >= 800 => {
                self.add(word, format!("unknown {what} `{text}`; did you mean `{nearest}`?"))
            }
            _ => {
                self.add(word, format!("unknown {what} `{text}`; write one of {}", all.join(", ")))
            }
        }
    }

    pub fn forbid(&mut self, attributes: &[Attribute], name: &str, message: &str) {
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            self.add(attribute, message);
        }
    }

    pub fn require_positive(&mut self, name: &str, value: Option<&Expr>) {
        if let Some(text @ Expr::Lit(_)) = value.filter(|value| literal(value).is_none()) {
            self.add(text, format!("`{name}` is a number"));
        }
        if let Some(value) =
            value.filter(|value| literal(value).is_some_and(|number| number <= 0.0))
        {
            self.add(value, format!("`{name}` must be above zero"));
        }
    }

    pub fn require_within(&mut self, name: &str, value: &Expr, range: RangeInclusive<f64>) {
        if literal(value).is_some_and(|number| !range.contains(&number)) {
            self.add(value, format!("`{name}` must be from {} to {}", range.start(), range.end()));
        }
    }
}

impl ToTokens for Mistakes {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}
