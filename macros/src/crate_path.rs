//! The option `crate = path`, which says where generated code finds netrole.
//!
//! The generators write `__netrole` for it, as a `macro_rules!` writes `$crate`, and
//! [`CratePath::resolve`] puts the path there.

use darling::FromMeta;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Meta, Path, parse_quote};

const PLACEHOLDER: &str = "__netrole";

/// The options of an attribute that takes nothing else.
#[derive(FromMeta)]
pub struct CrateOption {
    /// [`CratePath`] reads it. This only has it checked.
    #[darling(rename = "crate")]
    _crate: Option<Path>,
}

pub struct CratePath(Path);

impl Default for CratePath {
    fn default() -> Self {
        Self(parse_quote!(::netrole))
    }
}

impl CratePath {
    /// Finds the option in the attributes called `name`, however wrong their other options are.
    /// Gives `None` if it is there and is not a path; parsing the options reports that.
    pub fn find(attributes: &[Attribute], name: &str) -> Option<Self> {
        for option in options(attributes, name) {
            if is_crate_option(&option) {
                return Path::from_meta(&parse_option(option)?).ok().map(Self);
            }
        }
        Some(Self::default())
    }

    /// Whether `path` is this path followed by `name`.
    pub fn is_parent_of(&self, path: &Path, name: &str) -> bool {
        let mut wanted = segments(&self.0);
        wanted.push(name.to_owned());
        segments(path) == wanted
    }

    /// Puts the path in the place of each `__netrole`.
    pub fn resolve(&self, tokens: TokenStream) -> TokenStream {
        self.resolved(tokens.clone()).unwrap_or(tokens)
    }

    /// `None` if there is no placeholder. It looks at each token once, since macros run unoptimised.
    fn resolved(&self, tokens: TokenStream) -> Option<TokenStream> {
        let (mut output, mut has_changed) = (Vec::new(), false);
        for tree in tokens {
            match &tree {
                // Other groups stay as they are, since rebuilding one loses its delimiters' spans.
                TokenTree::Group(old) if let Some(stream) = self.resolved(old.stream()) => {
                    let mut group = Group::new(old.delimiter(), stream);
                    group.set_span(old.span());
                    output.push(group.into());
                    has_changed = true;
                }
                TokenTree::Ident(name) if name == PLACEHOLDER => {
                    output.extend(self.at(name.span()));
                    has_changed = true;
                }
                _ => output.push(tree),
            }
        }
        has_changed.then(|| TokenStream::from_iter(output))
    }

    /// The path at the placeholder's span, so that errors still point to the field or argument.
    fn at(&self, span: Span) -> TokenStream {
        let mut output = TokenStream::new();
        for mut tree in self.0.to_token_stream() {
            // Only its own span says which crate a `$crate` means.
            let is_hygienic = matches!(&tree, TokenTree::Ident(name) if name == "$crate");
            tree.set_span(if is_hygienic { tree.span().located_at(span) } else { span });
            tree.to_tokens(&mut output);
        }
        output
    }
}

fn segments(path: &Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

/// The tokens of each option of the attributes called `name`.
pub fn options(attributes: &[Attribute], name: &str) -> Vec<Vec<TokenTree>> {
    let is_comma =
        |tree: &TokenTree| matches!(tree, TokenTree::Punct(mark) if mark.as_char() == ',');
    let mut options = Vec::new();
    for attribute in attributes {
        if let Meta::List(list) = &attribute.meta
            && list.path.is_ident(name)
        {
            let trees: Vec<_> = list.tokens.clone().into_iter().collect();
            options.extend(trees.split(is_comma).filter(|trees| !trees.is_empty()).map(Vec::from));
        }
    }
    options
}

pub fn is_crate_option(option: &[TokenTree]) -> bool {
    matches!(option.first(), Some(TokenTree::Ident(name)) if name == "crate")
}

fn parse_option(option: Vec<TokenTree>) -> Option<Meta> {
    syn::parse2(quote!(#(#option)*)).ok()
}
