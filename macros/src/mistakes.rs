//! Collects the author's mistakes, so that one compile reports them all.

use std::fmt::Display;
use std::ops::RangeInclusive;

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Expr, Lit, Meta, UnOp};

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
        self.keep(T::from_list(&items).map_err(|error| error.with_span(first)))
    }

    pub fn forbid(&mut self, attributes: &[Attribute], name: &str, message: &str) {
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            self.add(attribute, message);
        }
    }

    pub fn require_positive(&mut self, name: &str, value: Option<&Expr>) {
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
