//! Reads a struct or an enum as a list of variants. A struct has one.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Generics, Member, Type};

use crate::crate_path::{CrateOption, is_crate_option, options};
use crate::encoding::Encoding;
use crate::mistakes::Mistakes;

const MISPLACED: &str = "`#[wire(..)]` goes on a field";
const ONLY_CRATE: &str = "`#[wire(..)]` goes on a field; a type takes only `crate = path`";

pub struct Part<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub encoding: Encoding,
}

pub struct Variant<'a> {
    /// Empty for a struct.
    pub name: String,
    pub path: TokenStream,
    pub parts: Vec<Part<'a>>,
}

fn parts<'a>(fields: &'a Fields, generics: &Generics, mistakes: &mut Mistakes) -> Vec<Part<'a>> {
    let parts = fields.iter().zip(fields.members()).map(|(field, member)| {
        let options = mistakes.options(&field.attrs, "wire").unwrap_or_default();
        let encoding = Encoding::validate(options, &field.ty, mistakes).within(generics);
        Part { member, ty: &field.ty, encoding }
    });
    parts.collect()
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
            return Some(vec![Variant {
                name: String::new(),
                path: quote!(Self),
                parts: parts(&data.fields, &input.generics, mistakes),
            }]);
        }
        Data::Enum(data) if !data.variants.is_empty() => {
            let variants =
                data.variants.iter().map(|syn::Variant { attrs, ident, fields, .. }| {
                    mistakes.forbid(attrs, "wire", MISPLACED);
                    Variant {
                        name: ident.unraw().to_string(),
                        path: quote!(Self::#ident),
                        parts: parts(fields, &input.generics, mistakes),
                    }
                });
            return Some(variants.collect());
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
