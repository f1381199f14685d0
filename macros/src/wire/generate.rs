//! Writes the `Wire` impl.
//!
//! The captured form is an enum of the parts' captured forms. A named type wraps it, which lets a
//! type contain itself and keeps the types of its private fields out of the public impl.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{DeriveInput, Generics, Member, parse_quote};

use super::parse::{Part, Variant};
use crate::tokens::{at, mentions, private, replace, use_otherwise};

/// The tokens for one part, which are valid outside of the type's own impl too.
struct Piece {
    ty: TokenStream,
    marker: TokenStream,
    rule: TokenStream,
    /// `<Type as Wire<Marker>>`.
    wire: TokenStream,
    assertions: TokenStream,
    value: Ident,
    repr: Ident,
}

/// The tokens for one variant.
struct Arm<'a> {
    variant: &'a Variant<'a>,
    pieces: Vec<Piece>,
    tag: Ident,
    /// Binds each piece's `value`.
    value_pattern: TokenStream,
    /// Binds each piece's `repr`.
    repr_pattern: TokenStream,
}

impl<'a> Arm<'a> {
    fn new(
        index: usize,
        variant: &'a Variant<'a>,
        own_type: &TokenStream,
        is_generic: bool,
    ) -> Self {
        let outside = |tokens| replace(tokens, &|name| (name == "Self").then(|| own_type.clone()));
        let pieces = variant.parts.iter().zip(0usize..).map(|(Part { ty, encoding, .. }, part)| {
            let (span, rule, marker) = (at(ty), outside(encoding.rule(ty)), outside(encoding.marker()));
            let assertions = outside(encoding.assertions(ty));
let ty = outside(ty.to_token_stream());
let fitness = quote!(__netrole::__private::fitness);
// A constant cannot depend on a type's parameters, whose bounds do the checking instead.
let marker = match is_generic {
    true => marker,
    false => quote!(<#marker as #fitness::Pick<{ #fitness::Probe::<#ty, #marker>::FITS }>>::Quantizer),
};
            let wire = quote_spanned!(span=> <#ty as __netrole::Wire<#marker>>);
            Piece {
                ty,
                marker,
                rule, wire, assertions, value: format_ident!("value{part}"),
                repr: format_ident!("repr{part}"),
            }
        });
        let pieces: Vec<_> = pieces.collect();
        let (path, tag) = (&variant.path, format_ident!("V{index}"));
        let members = variant.parts.iter().map(|part| &part.member);
        let (values, reprs) =
            (pieces.iter().map(|piece| &piece.value), pieces.iter().map(|piece| &piece.repr));
        let (value_pattern, repr_pattern) =
            (quote!(#path { #(#members: #values),* }), quote!(__NetroleParts::#tag(#(#reprs),*)));
        Self { variant, pieces, tag, value_pattern, repr_pattern }
    }

    fn each(&self, code: impl Fn(&Piece) -> TokenStream) -> Vec<TokenStream> {
        self.pieces.iter().map(code).collect()
    }

    /// The past of one piece, which there is only if the base is the same variant.
    fn past(&self, Piece { repr, .. }: &Piece) -> TokenStream {
        let pattern = &self.repr_pattern;
        quote!(past.and_then(|past| past.variant(|whole| match &whole.0 {
            #pattern => ::core::option::Option::Some(#repr),
            _ => ::core::option::Option::None,
        })))
    }

    fn describe(&self) -> TokenStream {
        let parts = self.variant.parts.iter().zip(&self.pieces).enumerate().map(
            |(index, (part, Piece { wire, rule, assertions, .. }))| {
                let comma = if index == 0 { "" } else { ", " };
                let label = match &part.member {
                    Member::Named(name) => format!("{comma}{}: ", name.unraw()),
                    Member::Unnamed(_) => comma.to_owned(),
                };
                quote!(#assertions shape.push(#label); #wire::describe(#rule, shape);)
            },
        );
        let members = self.variant.parts.iter().map(member_name);
        let name = &self.variant.name;
        quote!(shape.variant(#name, &[#(#members),*]); #(#parts)* shape.push(")");)
    }
}

/// Empty for a member of a tuple.
fn member_name(part: &Part) -> String {
    match &part.member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(_) => String::new(),
    }
}

/// Bounds each generic part's own type, so that `Id<A>` asks nothing of `A`. A part that contains
/// the type itself would make that circular, so there the parameters are bounded instead.
fn bounded(input: &DeriveInput, arms: &[Arm]) -> Generics {
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for parameter in input.generics.type_params().map(|parameter| &parameter.ident) {
        predicates.push(parse_quote!(#parameter: 'static));
        for Piece { ty, marker, .. } in arms
            .iter()
            .flat_map(|arm| &arm.pieces)
            .filter(|piece| mentions(piece.wire.clone(), parameter))
        {
            predicates.push(match mentions(ty.clone(), &input.ident) {
                true => parse_quote!(#parameter: __netrole::Wire),
                false => parse_quote!(#ty: __netrole::Wire<#marker>),
            });
        }
    }
    generics
}

pub fn wire(input: &DeriveInput, variants: &[Variant]) -> TokenStream {
    let (ident, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
    let turbofish = arguments.as_turbofish();
    let own_type = quote!(#ident #turbofish);
    let arms: Vec<_> = variants
        .iter()
        .enumerate()
        .map(|(index, variant)| {
            Arm::new(index, variant, &own_type, !input.generics.params.is_empty())
        })
        .collect();
    let (generics, otherwise) = (bounded(input, &arms), use_otherwise());
    let (repr, coding, wire) = (
        repr(input, &generics, &arms),
        coding(&generics, &arms),
        wire_impl(ident, &generics, &arms),
    );
    quote! {
        #[allow(private_bounds, private_interfaces)]
        const _: () = {
            #otherwise
            #repr
            #coding
            #wire
        };
    }
}

fn repr(input: &DeriveInput, generics: &Generics, arms: &[Arm]) -> TokenStream {
    let parameters: Vec<Vec<_>> = arms
        .iter()
        .map(|arm| arm.each(|piece| format_ident!("{}{}", arm.tag, piece.repr).into_token_stream()))
        .collect();
    let (tags, all_parameters) = (arms.iter().map(|arm| &arm.tag), parameters.iter().flatten());
    let reprs = arms.iter().flat_map(|arm| arm.each(|Piece { wire, .. }| quote!(#wire::Repr)));
    let (visibility, (bounds, arguments, clause)) = (&input.vis, generics.split_for_impl());
    let this = quote!(__NetroleRepr #arguments #clause);
    let (private, lanes) = (private(), lanes(arms));
    quote! {
        #[derive(::core::clone::Clone, ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::cmp::PartialOrd, ::core::cmp::Ord)]
        enum __NetroleParts<#(#all_parameters),*> {
            #(#tags(#(#parameters),*)),*
        }

        #[doc(hidden)]
        #visibility struct __NetroleRepr #bounds(__NetroleParts<#(#reprs),*>) #clause;

        #[automatically_derived]
        impl #bounds ::core::clone::Clone for #this {
            #[inline]
            fn clone(&self) -> Self {
                Self(::core::clone::Clone::clone(&self.0))
            }
        }

        #[automatically_derived]
        impl #bounds ::core::cmp::PartialEq for #this {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        #[automatically_derived]
        impl #bounds #private::Repr for #this {
            #lanes
        }

        #[automatically_derived]
        impl #bounds ::core::cmp::Eq for #this {}

        #[automatically_derived]
        impl #bounds ::core::cmp::PartialOrd for #this {
            fn partial_cmp(&self, other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
                ::core::option::Option::Some(::core::cmp::Ord::cmp(self, other))
            }
        }

        #[automatically_derived]
        impl #bounds ::core::cmp::Ord for #this {
            fn cmp(&self, other: &Self) -> ::core::cmp::Ordering {
                ::core::cmp::Ord::cmp(&self.0, &other.0)
            }
        }
    }
}

/// How the captured form lies in a row: the variant, if there are several, and then its parts.
fn lanes(arms: &[Arm]) -> TokenStream {
    let (private, count) = (private(), arms.len());
    let sizes = arms.iter().map(|arm| {
        let sizes = arm.each(|Piece { wire, .. }| quote!(<#wire::Repr as #private::Repr>::LANES));
        quote!(&[#(#sizes),*])
    });
    let packs = arms.iter().zip(0u32..).map(|(arm @ Arm { repr_pattern, .. }, index)| {
        let choice = (count > 1).then(|| quote!(#private::pack_next(&#index, &mut lanes);));
        let parts = arm.each(|Piece { repr, .. }| quote!(#private::pack_next(#repr, &mut lanes);));
        quote!(#repr_pattern => { #choice #(#parts)* })
    });
    let unpacks = arms.iter().zip(0u32..).map(|(arm @ Arm { tag, .. }, index)| {
        let choice = if index as usize + 1 == count { quote!(_) } else { quote!(#index) };
        let parts = arm.each(|_| quote!(#private::unpack_next(&mut lanes)));
        quote!(#choice => __NetroleParts::#tag(#(#parts),*),)
    });
    let choice =
        if count > 1 { quote!(#private::unpack_next::<u32>(&mut lanes)) } else { quote!(0u32) };
    quote! {
        const LANES: usize = #private::lanes_of_choice(&[#(#sizes),*]);

        #[inline]
        #[allow(unused_mut)]
        fn pack(&self, mut lanes: &mut [i64]) {
            match &self.0 { #(#packs)* }
        }

        #[inline]
        #[allow(unused_mut)]
        fn unpack(mut lanes: &[i64]) -> Self {
            Self(match #choice { #(#unpacks)* })
        }
    }
}

/// One writer and one reader, which serve with and without a past.
fn coding(generics: &Generics, arms: &[Arm]) -> TokenStream {
    let (private, count) = (private(), arms.len());
    let writes = arms.iter().enumerate().map(|(index, arm)| {
        let pattern = &arm.repr_pattern;
        let members = arm.each(|piece @ Piece { ty, marker, rule, repr, .. }| {
            let past = arm.past(piece);
            quote!(#private::write_member::<#ty, #marker>(#rule, #repr, #past, writer);)
        });
        quote!(#pattern => { writer.write_choice(#index, #count); #(#members)* })
    });
    let reads = arms.iter().enumerate().map(|(index, arm)| {
        let (tag, choice) = (&arm.tag, if index + 1 == count { quote!(_) } else { quote!(#index) });
        let members = arm.each(|piece @ Piece { ty, marker, rule, .. }| {
            let past = arm.past(piece);
            quote!(#private::read_member::<#ty, #marker>(#rule, #past, reader)?)
        });
        quote!(#choice => __NetroleParts::#tag(#(#members),*),)
    });
    let (bounds, arguments, clause) = generics.split_for_impl();
    let past = quote!(::core::option::Option<#private::Past<'_, Self>>);
    quote! {
        impl #bounds __NetroleRepr #arguments #clause {
            #[inline]
            fn write(&self, past: #past, writer: &mut #private::BitWriter) {
                match &self.0 { #(#writes)* }
            }

            #[inline]
            fn read(past: #past, reader: &mut #private::BitReader<'_>) -> ::core::result::Result<Self, #private::Malformed> {
                ::core::result::Result::Ok(Self(match reader.read_choice(#count)? { #(#reads)* }))
            }
        }
    }
}

fn wire_impl(ident: &Ident, generics: &Generics, arms: &[Arm]) -> TokenStream {
    let (private, name) = (private(), ident.unraw().to_string());
    let descriptions = arms.iter().map(Arm::describe);
    let captures = arms.iter().map(|arm @ Arm { value_pattern, tag, .. }| {
        let parts = arm
            .each(|Piece { wire, rule, value, .. }| quote!(#wire::capture(#rule, #value, capture)));
        quote!(#value_pattern => __NetroleParts::#tag(#(#parts),*),)
    });
    let comparisons = arms.iter().map(|arm @ Arm { value_pattern, repr_pattern, .. }| {
        let parts = arm.each(
            |Piece { wire, rule, value, repr, .. }| quote!(#wire::matches(#rule, #value, #repr)),
        );
        quote!((#value_pattern, #repr_pattern) => true #(&& #parts)*,)
    });
    let shown = arms.iter().map(|Arm { variant, pieces, value_pattern, .. }| {
        let parts =
            variant.parts.iter().zip(pieces).map(|(part, Piece { wire, rule, value, .. })| {
                let name = member_name(part);
                quote!((#name, #wire::show(#rule, #value)))
            });
        let name = &variant.name;
        quote!(#value_pattern => #private::show_parts(#name, ::std::vec![#(#parts),*]),)
    });
    let restorations = arms.iter().map(|arm @ Arm { variant, repr_pattern, .. }| {
        let (path, members) = (&variant.path, variant.parts.iter().map(|part| &part.member));
        let parts =
            arm.each(|Piece { wire, rule, repr, .. }| quote!(#wire::restore(#rule, #repr)?));
        quote!(#repr_pattern => #path { #(#members: #parts),* },)
    });
    let references = arms.iter().map(|arm @ Arm { repr_pattern, .. }| {
        let parts = arm.each(|Piece { wire, repr, .. }| quote!(#wire::references(#repr, found);));
        quote!(#repr_pattern => { #(#parts)* })
    });
    let (bounds, arguments, clause) = generics.split_for_impl();
    // Spelt out, because an enum may have a variant called `Repr`.
    let repr = quote!(<Self as __netrole::Wire>::Repr);
    let (rule, past) = (quote!(#private::Rule<#private::Exact>), quote!(#private::Past<'_, #repr>));
    let (writer, reader) = (quote!(&mut #private::BitWriter), quote!(&mut #private::BitReader<'_>));
    let (result, option, malformed) = (
        quote!(::core::result::Result),
        quote!(::core::option::Option),
        quote!(#private::Malformed),
    );
    quote! {
        #[automatically_derived]
        impl #bounds __netrole::Wire for #ident #arguments #clause {
            type Repr = __NetroleRepr #arguments;

            fn describe(_: #rule, shape: &mut #private::Shape) {
                shape.named::<Self>(#name, |shape| { #(#descriptions)* });
            }

            fn show(_: #rule, value: &Self) -> __netrole::insight::Value {
                match value { #(#shown)* }
            }

            #[inline]
            fn capture(_: #rule, value: &Self, capture: &mut #private::Capture) -> #repr {
                __NetroleRepr(match value { #(#captures)* })
            }

            #[inline]
            fn matches(_: #rule, value: &Self, repr: &#repr) -> bool {
                match (value, &repr.0) { #(#comparisons)* _ => false }
            }

            #[inline]
            fn restore(_: #rule, repr: &#repr) -> #result<Self, #malformed> {
                #result::Ok(match &repr.0 { #(#restorations)* })
            }

            fn write(_: #rule, repr: &#repr, writer: #writer) {
                repr.write(#option::None, writer);
            }

            fn read(_: #rule, reader: #reader) -> #result<#repr, #malformed> {
                __NetroleRepr::read(#option::None, reader)
            }

            #[inline]
            fn write_delta(_: #rule, repr: &#repr, past: #past, writer: #writer) {
                repr.write(#option::Some(past), writer);
            }

            #[inline]
            fn read_delta(_: #rule, past: #past, reader: #reader) -> #result<#repr, #malformed> {
                __NetroleRepr::read(#option::Some(past), reader)
            }

            fn references(repr: &#repr, found: &mut dyn ::core::ops::FnMut(u64)) {
                match &repr.0 { #(#references)* }
            }
        }
    }
}
