//! Helpers for the tokens of generated code.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Type};

/// A span at which errors point to `tokens`, while names still resolve as the macro's own. That
/// keeps generated locals in scope when a `macro_rules!` wrote the input.
pub fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// The runtime's hidden module.
pub fn private() -> TokenStream {
    quote!(__netrole::__private)
}

/// Any numeric constant as `float`, so that `8` does as well as `8.0`.
pub fn as_float(value: &Expr, float: TokenStream) -> TokenStream {
    quote_spanned!(at(value)=> { let number = #value; number as #float })
}

/// Replaces each name for which `replacement` gives tokens, except where it starts a module path.
pub fn replace(
    tokens: TokenStream,
    replacement: &impl Fn(&Ident) -> Option<TokenStream>,
) -> TokenStream {
    let mut trees = tokens.into_iter().peekable();
    let mut output = TokenStream::new();
    while let Some(tree) = trees.next() {
        let starts_path =
            matches!(trees.peek(), Some(TokenTree::Punct(next)) if next.as_char() == ':');
        output.extend(match tree {
            TokenTree::Group(old) => {
                let mut group = Group::new(old.delimiter(), replace(old.stream(), replacement));
                group.set_span(old.span());
                group.into_token_stream()
            }
            TokenTree::Ident(name) if name == "Self" || !starts_path => {
                replacement(&name).unwrap_or_else(|| name.into_token_stream())
            }
            other => other.into_token_stream(),
        });
    }
    output
}

pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(other) => other == *name,
        _ => false,
    })
}

/// The type inside the invisible group that a `macro_rules!` puts around it, or in parentheses.
pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        other => other,
    }
}

/// Brings in what a rule falls back on.
pub fn use_otherwise() -> TokenStream {
    quote!(
        #[allow(unused_imports)]
        use __netrole::__private::fitness::Otherwise as _;
    )
}
