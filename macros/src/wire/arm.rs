//! The tokens for one variant and its members, which all of the `Wire` impl's methods share.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::parse::{Part, Variant};
use crate::tokens::{at, replace};

/// The tokens for one part, which are valid outside of the type's own impl too.
pub struct Piece<'a> {
    pub part: &'a Part<'a>,
    pub ty: TokenStream,
    pub marker: TokenStream,
    pub rule: TokenStream,
    /// `<Type as Wire<Marker>>`.
    pub wire: TokenStream,
    pub assertions: TokenStream,
    /// If it has a `since`: the value that it has for a peer that lacks it.
    pub fallback: Option<TokenStream>,
    pub value: Ident,
    pub repr: Ident,
}

pub struct Arm<'a> {
    pub variant: &'a Variant<'a>,
    pub pieces: Vec<Piece<'a>>,
    pub tag: Ident,
    /// Binds each piece's `value`.
    pub value_pattern: TokenStream,
    /// Binds each piece's `repr`.
    pub repr_pattern: TokenStream,
    /// If it has a `since`: the value that a peer which lacks it gets.
    pub fallback: Option<TokenStream>,
}

fn outside(tokens: TokenStream, own_type: &TokenStream) -> TokenStream {
    replace(tokens, &|name| (name == "Self").then(|| own_type.clone()))
}

impl<'a> Piece<'a> {
    fn new(place: usize, part: &'a Part<'a>, own_type: &TokenStream, is_generic: bool) -> Self {
        let Part { ty, encoding, .. } = part;
        let [rule, marker, assertions, outer] =
            [encoding.rule(ty), encoding.marker(), encoding.assertions(ty), ty.to_token_stream()]
                .map(|tokens| outside(tokens, own_type));
        let fitness = quote!(__netrole::__private::fitness);
        let fits = quote!({ #fitness::Probe::<#outer, #marker>::FITS });
        // A constant cannot depend on a type's parameters, whose bounds do the checking instead.
        let marker = match is_generic {
            true => marker,
            false => quote!(<#marker as #fitness::Pick<#fits>>::Quantizer),
        };
        let fallback = (part.since > 1).then(|| match &part.fallback {
            Some(fallback) => outside(fallback.to_token_stream(), own_type),
            None => quote_spanned!(at(ty)=> <#outer as ::core::default::Default>::default()),
        });
        Self {
            part,
            wire: quote_spanned!(at(ty)=> <#outer as __netrole::Wire<#marker>>),
            ty: outer,
            marker,
            rule,
            assertions,
            fallback,
            value: format_ident!("value{place}"),
            repr: format_ident!("repr{place}"),
        }
    }
}

impl<'a> Arm<'a> {
    pub fn new(
        index: usize,
        variant: &'a Variant<'a>,
        own_type: &TokenStream,
        is_generic: bool,
    ) -> Self {
        let parts = variant.parts.iter().enumerate();
        let pieces: Vec<_> =
            parts.map(|(place, part)| Piece::new(place, part, own_type, is_generic)).collect();
        let (path, tag) = (&variant.path, format_ident!("V{index}"));
        let members = variant.parts.iter().map(|part| &part.member);
        let (values, reprs) =
            (pieces.iter().map(|piece| &piece.value), pieces.iter().map(|piece| &piece.repr));
        let (value_pattern, repr_pattern) =
            (quote!(#path { #(#members: #values),* }), quote!(__NetroleParts::#tag(#(#reprs),*)));
        let fallback = variant.fallback.clone().map(|fallback| outside(fallback, own_type));
        Self { variant, pieces, tag, value_pattern, repr_pattern, fallback }
    }

    pub fn each(&self, code: impl Fn(&Piece) -> TokenStream) -> Vec<TokenStream> {
        self.pieces.iter().map(code).collect()
    }

    /// The past of one piece, which there is only if the base is the same variant.
    pub fn past(&self, Piece { repr, .. }: &Piece) -> TokenStream {
        let pattern = &self.repr_pattern;
        quote!(past.and_then(|past| past.variant(|whole| match &whole.0 {
            #pattern => ::core::option::Option::Some(#repr),
            _ => ::core::option::Option::None,
        })))
    }

    /// For a variant of the type called `type_name`.
    pub fn describe(&self, type_name: &str) -> TokenStream {
        let Variant { name, since, was, .. } = self.variant;
        let path =
            if name.is_empty() { type_name.to_owned() } else { format!("{type_name}::{name}") };
        let parts = self.pieces.iter().enumerate().map(|(place, piece)| {
            let Piece { part, wire, rule, assertions, .. } = piece;
            let name = part.name();
            let path = format!(
                "{path}.{}",
                if name.is_empty() { place.to_string() } else { name.clone() }
            );
            let body = quote!(#assertions shape.member(#name); #wire::describe(#rule, shape););
            described(&path, part.since, &part.was, body)
        });
        described(&path, *since, was, quote!(shape.variant(#name); #(#parts)* shape.push(")");))
    }
}

/// Has `body` describe a variant or a member, if the shape's version has it.
fn described(path: &str, since: u32, was: &[String], body: TokenStream) -> TokenStream {
    let body = quote!(#(shape.rename(#path, #was);)* #body);
    if since > 1 { quote!(if shape.has(#path, #since) { #body }) } else { body }
}
