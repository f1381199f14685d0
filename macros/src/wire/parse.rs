//! Reads a struct or an enum as a list of variants. A struct has one.

use darling::FromMeta;
use darling::util::{Flag, SpannedValue};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Expr, Fields, Generics, Member, Path, Type};

use crate::crate_path::{CrateOption, is_crate_option, options};
use crate::encoding::{Encoding, EncodingOptions, QuantizeOptions};
use crate::evolution::{Since, added_in, check_since};
use crate::mistakes::Mistakes;

const MISPLACED: &str =
    "`#[wire(..)]` goes on a field; a variant takes only `since`, `fallback` and `was`";
const ONLY_CRATE: &str = "`#[wire(..)]` goes on a field; a type takes only `crate = path`";

#[derive(Default, FromMeta)]
struct PartOptions {
    quantize: Option<SpannedValue<QuantizeOptions>>,
    max_len: Option<Expr>,
    serde: Flag,
    with: Option<Path>,
    since: Since,
    #[darling(with = darling::util::parse_expr::preserve_str_literal, map = Some, default)]
    fallback: Option<Expr>,
    #[darling(multiple)]
    was: Vec<String>,
}

#[derive(Default, FromMeta)]
struct VariantOptions {
    since: Since,
    fallback: Option<Expr>,
    #[darling(multiple)]
    was: Vec<String>,
}

pub struct Part<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub encoding: Encoding,
    pub since: u32,
    /// Its value where a peer or a save lacks it, if that is not its type's default.
    pub fallback: Option<Expr>,
    pub was: Vec<String>,
}

impl Part<'_> {
    /// Empty for a member of a tuple.
    pub fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => String::new(),
        }
    }
}

pub struct Variant<'a> {
    /// Empty for a struct.
    pub name: String,
    pub path: TokenStream,
    pub parts: Vec<Part<'a>>,
    pub since: u32,
    /// What a peer gets that lacks it. There is one exactly if `since` is over 1.
    pub fallback: Option<TokenStream>,
    pub was: Vec<String>,
}

impl<'a> Variant<'a> {
    fn plain(name: String, path: TokenStream, parts: Vec<Part<'a>>) -> Self {
        Self { name, path, parts, since: 1, fallback: None, was: Vec::new() }
    }
}

fn parts<'a>(fields: &'a Fields, generics: &Generics, mistakes: &mut Mistakes) -> Vec<Part<'a>> {
    let parts = fields.iter().zip(fields.members()).map(|(field, member)| {
        let PartOptions { quantize, max_len, serde, with, since, fallback, was } =
            mistakes.options(&field.attrs, "wire").unwrap_or_default();
        check_since(&since, mistakes);
        let options = EncodingOptions { quantize, max_len, serde, with };
        let encoding = Encoding::validate(options, &field.ty, mistakes).within(generics);
        Part { member, ty: &field.ty, encoding, since: added_in(&since), fallback, was }
    });
    parts.collect()
}

fn variant_options(attributes: &[Attribute], mistakes: &mut Mistakes) -> VariantOptions {
    let is_known = |option: &Vec<proc_macro2::TokenTree>| {
        ["since", "fallback", "was"].contains(&&*option[0].to_string())
    };
    let all = options(attributes, "wire");
    if all.is_empty() || !all.iter().all(is_known) {
        mistakes.forbid(attributes, "wire", MISPLACED);
        return VariantOptions::default();
    }
    mistakes.options(attributes, "wire").unwrap_or_default()
}

/// The path of the variant that a `fallback` builds.
fn variant_path(fallback: &Expr) -> Option<&Path> {
    match fallback {
        Expr::Path(path) => Some(&path.path),
        Expr::Struct(built) => Some(&built.path),
        Expr::Call(call) => variant_path(&call.func),
        Expr::Group(group) => variant_path(&group.expr),
        _ => None,
    }
}

/// The `fallback` of a variant that has a `since`. It must be older, so that no chain of them is a loop.
fn older_fallback(
    own: &VariantOptions,
    all: &[(&syn::Variant, VariantOptions)],
    mistakes: &mut Mistakes,
) -> Option<TokenStream> {
    check_since(&own.since, mistakes);
    let (since, fallback) = match (own.since.as_ref().filter(|since| ***since > 1), &own.fallback) {
        (Some(since), Some(fallback)) => (**since, fallback),
        (Some(since), None) => {
            mistakes.add_at(
                since.span(),
                "say what older clients get in its place, as in `fallback = Other`",
            );
            return None;
        }
        (None, Some(fallback)) => {
            mistakes.add(
                fallback,
                "`fallback` is what older clients get in place of a variant with `since`",
            );
            return None;
        }
        (None, None) => return None,
    };
    let path = variant_path(fallback);
    let name = path.and_then(|path| path.segments.last()).map(|last| &last.ident);
    if !all.iter().any(|(other, its)| Some(&other.ident) == name && added_in(&its.since) < since) {
        mistakes.add(fallback, "`fallback` must be an older variant of this enum");
        return None;
    }
    Some(if path?.segments.len() == 1 { quote!(Self::#fallback) } else { quote!(#fallback) })
}

fn enum_variants<'a>(
    data: &'a syn::DataEnum,
    generics: &Generics,
    mistakes: &mut Mistakes,
) -> Vec<Variant<'a>> {
    let all: Vec<_> =
        data.variants.iter().map(|one| (one, variant_options(&one.attrs, mistakes))).collect();
    let variants = all.iter().map(|(syn::Variant { ident, fields, .. }, options)| {
        let fallback = older_fallback(options, &all, mistakes);
        let (name, parts) = (ident.unraw().to_string(), parts(fields, generics, mistakes));
        Variant {
            since: if fallback.is_some() { added_in(&options.since) } else { 1 },
            fallback,
            was: options.was.clone(),
            ..Variant::plain(name, quote!(Self::#ident), parts)
        }
    });
    variants.collect()
}

fn check_type_options(attributes: &[Attribute], mistakes: &mut Mistakes) {
    let options = options(attributes, "wire");
    if options.is_empty() {
        mistakes.forbid(attributes, "wire", ONLY_CRATE);
    } else if let Some(other) = options.iter().find(|option| !is_crate_option(option)) {
        mistakes.add(quote!(#(#other)*), ONLY_CRATE);
    } else {
        mistakes.options::<CrateOption>(attributes, "wire");
    }
}

pub fn variants<'a>(input: &'a DeriveInput, mistakes: &mut Mistakes) -> Option<Vec<Variant<'a>>> {
    check_type_options(&input.attrs, mistakes);
    if let Some(lifetime) = input.generics.lifetimes().next() {
        mistakes
            .add(lifetime, "a value that is sent must own its data, so it cannot have a lifetime");
        return None;
    }
    match &input.data {
        Data::Struct(data) => {
            let parts = parts(&data.fields, &input.generics, mistakes);
            return Some(vec![Variant::plain(String::new(), quote!(Self), parts)]);
        }
        Data::Enum(data) if !data.variants.is_empty() => {
            return Some(enum_variants(data, &input.generics, mistakes));
        }
        Data::Enum(_) => {
            mistakes.add(&input.ident, "an enum without variants has no value to send")
        }
        Data::Union(_) => {
            mistakes.add(&input.ident, "a union does not say which field it holds; use an enum")
        }
    }
    None
}
