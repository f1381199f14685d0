//! Writes the `Wire` impl.
//!
//! The captured form is an enum of the parts' captured forms. A named type wraps it, which lets a
//! type contain itself and keeps the types of its private fields out of the public impl.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{DeriveInput, Generics, parse_quote};

use super::arm::{Arm, Piece};
use super::parse::Variant;
use super::saved;
use crate::tokens::{mentions, private, use_otherwise};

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
        coding(&own_type, &generics, &arms),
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

/// How many of the variants a peer knows. `coder` is the writer or the reader.
fn known_count(arms: &[Arm], coder: &TokenStream) -> TokenStream {
    let later = arms.iter().map(|arm| arm.variant.since).filter(|since| *since > 1);
    let first = arms.len() - later.clone().count();
    quote!(#first #(+ #coder.version.knows(#later) as usize)*)
}

fn write_arm(own_type: &TokenStream, arms: &[Arm], index: usize) -> TokenStream {
    let (private, arm @ Arm { repr_pattern, variant, .. }) = (private(), &arms[index]);
    let [choice, count] = [&arms[..index], arms].map(|arms| known_count(arms, &quote!(writer)));
    let members = arm.each(|piece @ Piece { part, ty, marker, rule, repr, .. }| {
        let (past, since) = (arm.past(piece), part.since);
        let write = quote!(#private::write_member::<#ty, #marker>(#rule, #repr, #past, writer););
        if since > 1 { quote!(if writer.version.knows(#since) { #write }) } else { write }
    });
    let (since, fallback) = (variant.since, arm.fallback.iter());
    quote! {
        #(#repr_pattern if !writer.version.knows(#since) => {
            #private::captured::<#own_type, _>(#private::Rule::new(#private::Exact), &#fallback).write(past, writer)
        })*
        #repr_pattern => { writer.write_choice(#choice, #count); #(#members)* }
    }
}

fn read_arm(arms: &[Arm], index: usize) -> TokenStream {
    let (private, arm @ Arm { tag, variant, .. }) = (private(), &arms[index]);
    let (since, choice) = (variant.since, known_count(&arms[..index], &quote!(reader)));
    let pattern = if index + 1 == arms.len() {
        quote!(_)
    } else if arms[..=index].iter().all(|arm| arm.variant.since == 1) {
        choice
    } else {
        quote!(choice if reader.version.knows(#since) && choice == #choice)
    };
    let members = arm.each(|piece @ Piece { part, ty, marker, rule, fallback, .. }| {
        let (past, since) = (arm.past(piece), part.since);
        let read = quote!(#private::read_member::<#ty, #marker>(#rule, #past, reader)?);
        let Some(fallback) = fallback else { return read };
        let fallback = quote!(#private::captured::<#ty, #marker>(#rule, &#fallback));
        quote!(if reader.version.knows(#since) { #read } else { #fallback })
    });
    quote!(#pattern => __NetroleParts::#tag(#(#members),*),)
}

/// One writer and one reader, which serve with and without a past.
fn coding(own_type: &TokenStream, generics: &Generics, arms: &[Arm]) -> TokenStream {
    let (private, count) = (private(), known_count(arms, &quote!(reader)));
    let writes = (0..arms.len()).map(|index| write_arm(own_type, arms, index));
    let reads = (0..arms.len()).map(|index| read_arm(arms, index));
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

fn capture_arm(arm @ Arm { value_pattern, tag, variant, .. }: &Arm) -> TokenStream {
    let parts = arm.each(|Piece { part, wire, rule, value, fallback, .. }| {
        let (since, own) = (part.since, quote!(#wire::capture(#rule, #value, capture)));
        let Some(fallback) = fallback else { return own };
        quote!(if capture.lacks_member(#since) { #wire::capture(#rule, &#fallback, capture) } else { #own })
    });
    let (private, since, fallback) = (private(), variant.since, arm.fallback.iter());
    quote! {
        #(#value_pattern if capture.lacks_variant(#since) => {
            <Self as __netrole::Wire>::capture(#private::Rule::new(#private::Exact), &#fallback, capture).0
        })*
        #value_pattern => __NetroleParts::#tag(#(#parts),*),
    }
}

fn wire_impl(ident: &Ident, generics: &Generics, arms: &[Arm]) -> TokenStream {
    let (private, name) = (private(), ident.unraw().to_string());
    let descriptions = arms.iter().map(|arm| arm.describe(&name));
    let saved = saved::methods(&name, arms);
    let captures = arms.iter().map(capture_arm);
    let comparisons = arms.iter().map(|arm @ Arm { value_pattern, repr_pattern, .. }| {
        let parts = arm.each(
            |Piece { wire, rule, value, repr, .. }| quote!(#wire::matches(#rule, #value, #repr)),
        );
        quote!((#value_pattern, #repr_pattern) => true #(&& #parts)*,)
    });
    let shown = arms.iter().map(|Arm { variant, pieces, value_pattern, .. }| {
        let parts =
            variant.parts.iter().zip(pieces).map(|(part, Piece { wire, rule, value, .. })| {
                let name = part.name();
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

            #saved
        }
    }
}
