//! Writes the `View` and `Rewound` structs, each of which has some of an actor's fields.

use darling::util::Flag;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Member, Type};

use super::parse::{Actor, Field, FieldOptions};
use crate::tokens::{at, private, replace};

/// Returns the struct's definition and its name, which is `()` if no field is `chosen`.
/// `role` is the associated type of `Actor` that it is for.
pub fn projection(
    actor: &Actor,
    role: &str,
    chosen: fn(&FieldOptions) -> Flag,
) -> (TokenStream, TokenStream) {
    let is_part =
        |field: &&Field| chosen(&field.options).is_present() || field.options.flatten.is_present();
    let parts: Vec<_> =
        actor.fields.iter().filter(is_part).map(|field| Part::new(actor, role, field)).collect();
    let Some(last) = parts.last() else { return (TokenStream::new(), quote!(())) };
    let (private, owner, vis) = (private(), &actor.input.ident, &actor.input.vis);
    let name = format_ident!("__{}{role}", owner.unraw());
    // A tuple keeps its positions, with `()` for the fields that it leaves out.
    let (body, gaps) = match &last.field.member {
        Member::Named(_) => {
            let fields = parts
                .iter()
                .map(|Part { field: Field { vis, member, .. }, ty, .. }| quote!(#vis #member: #ty));
            (quote!({ #(#fields),* }), Vec::new())
        }
        Member::Unnamed(last) => {
            let members = || (0..=last.index as usize).map(Member::from);
            let part = |member: &Member| parts.iter().find(|part| part.field.member == *member);
            let fields = members().map(|member| {
                part(&member).map_or(
                    quote!(()),
                    |Part { field: Field { vis, .. }, ty, .. }| quote!(#vis #ty),
                )
            });
            (quote!((#(#fields),*);), members().filter(|member| part(member).is_none()).collect())
        }
    };
    let members: Vec<_> = parts.iter().map(|part| &part.field.member).collect();
    let (copies, blends) = (parts.iter().map(Part::copy), parts.iter().map(Part::blend));
    let (locations, moves): (Vec<_>, Vec<_>) = parts.iter().filter_map(Part::location).unzip();
    let places = parts.iter().filter_map(Part::place);
    let (rotations, turns): (Vec<_>, Vec<_>) = parts.iter().filter_map(Part::rotation).unzip();
    let debug = (role == "View").then(|| quote!(::core::fmt::Debug));
    let writes = parts.iter().map(Part::write);
    let overlay = actor.is_component.then(|| {
        quote! {
            #[automatically_derived]
            impl #private::Overlay<#owner> for #name {
                fn write_to(&self, value: &mut #owner) {
                    #(#writes;)*
                }
            }
        }
    });
    let definition = quote! {
        #overlay

        #[derive(::core::clone::Clone, #debug)]
        #[allow(dead_code)]
        #vis struct #name #body

        #[automatically_derived]
        impl #private::Blend for #name {
            fn blend(from: &Self, to: &Self, t: f32, latest: &Self) -> Self {
                Self { #(#members: #blends,)* #(#gaps: (),)* }
            }

            fn location(&self) -> ::core::option::Option<[f64; 3]> {
                ::core::option::Option::None #(.or_else(|| #locations))*
            }

            fn set_location(&mut self, location: [f64; 3]) {
                #(#moves;)*
            }

            fn place(&self) -> ::core::option::Option<[f64; 3]> {
                ::core::option::Option::None #(.or_else(|| #places))*
            }

            fn rotation(&self) -> ::core::option::Option<[f64; 4]> {
                ::core::option::Option::None #(.or_else(|| #rotations))*
            }

            fn set_rotation(&mut self, rotation: [f64; 4]) {
                #(#turns;)*
            }
        }

        #[automatically_derived]
        impl #private::Projection<#owner> for #name {
            fn of(actor: &#owner) -> Self {
                Self { #(#members: #copies,)* #(#gaps: (),)* }
            }
        }
    };
    (definition, name.into_token_stream())
}

struct Part<'a> {
    field: &'a Field<'a>,
    /// The field's type in the actor, and in the projection.
    source: Type,
    ty: TokenStream,
}

impl<'a> Part<'a> {
    fn new(actor: &Actor, role: &str, field: &'a Field) -> Self {
        let owner =
            |name: &syn::Ident| (name == "Self").then(|| actor.input.ident.to_token_stream());
        let (source, role) = (replace(field.ty.to_token_stream(), &owner), format_ident!("{role}"));
        let ty = match field.options.flatten.is_present() {
            true if actor.is_component => {
                quote_spanned!(at(field.ty)=> <#source as __netrole::Replicate>::#role)
            }
            true => quote_spanned!(at(field.ty)=> <#source as __netrole::Actor>::#role),
            false => source.clone(),
        };
        Self { field, source: Type::Verbatim(source), ty }
    }

    fn copy(&self) -> TokenStream {
        let (member, source) = (&self.field.member, &self.source);
        match self.field.options.flatten.is_present() {
            true => {
                quote_spanned!(at(source)=> __netrole::__private::Projection::<#source>::of(&actor.#member))
            }
            false => quote_spanned!(at(source)=> ::core::clone::Clone::clone(&actor.#member)),
        }
    }

    fn write(&self) -> TokenStream {
        let (private, member) = (private(), &self.field.member);
        match self.field.options.flatten.is_present() {
            true => quote!(#private::Overlay::write_to(&self.#member, &mut value.#member)),
            false => quote!(::core::clone::Clone::clone_from(&mut value.#member, &self.#member)),
        }
    }

    fn blend(&self) -> TokenStream {
        let (private, Field { member, options, encoding, .. }) = (private(), self.field);
        if options.flatten.is_present() {
            quote!(#private::Blend::blend(&from.#member, &to.#member, t, &latest.#member))
        } else if options.interpolate.is_present() {
            let between = encoding.interpolation(&self.source);
            let source = &self.source;
            match options.rotation.is_present() {
                true => quote! {{
                    let mut to = ::core::clone::Clone::clone(&to.#member);
                    <#source as __netrole::Orientation>::unwind(&mut to, &from.#member);
                    #between(&from.#member, &to, t)
                }},
                false => quote!(#between(&from.#member, &to.#member, t)),
            }
        } else {
            quote_spanned!(at(&self.source)=> ::core::clone::Clone::clone(&latest.#member))
        }
    }

    /// How to read the location, interpolated or not, if this field can hold it.
    fn place(&self) -> Option<TokenStream> {
        let Field { member, options, .. } = self.field;
        if options.flatten.is_present() {
            return Some(quote!(__netrole::__private::Blend::place(&self.#member)));
        }
        let place = quote!(::core::option::Option::Some(__netrole::Vector::to_xyz(&self.#member)));
        options.location.is_present().then_some(place)
    }

    /// How to read and to set the rotation, if this field can hold it.
    fn rotation(&self) -> Option<(TokenStream, TokenStream)> {
        let (source, Field { member, options, .. }) = (&self.source, self.field);
        if options.flatten.is_present() {
            let set =
                quote!(__netrole::__private::Blend::set_rotation(&mut self.#member, rotation));
            return Some((quote!(__netrole::__private::Blend::rotation(&self.#member)), set));
        }
        let orientation = quote_spanned!(at(source)=> <#source as __netrole::Orientation>);
        options.rotation.is_present().then(|| {
            let get = quote!(::core::option::Option::Some(#orientation::to_xyzw(&self.#member)));
            (get, quote!(#orientation::set_xyzw(&mut self.#member, rotation)))
        })
    }

    /// How to read and to set the location, if this field can hold it.
    fn location(&self) -> Option<(TokenStream, TokenStream)> {
        let (private, Field { member, options, .. }) = (private(), self.field);
        if options.flatten.is_present() {
            let set = quote!(#private::Blend::set_location(&mut self.#member, location));
            return Some((quote!(#private::Blend::location(&self.#member)), set));
        }
        (options.location.is_present() && options.interpolate.is_present()).then(|| {
            let get =
                quote!(::core::option::Option::Some(__netrole::Vector::to_xyz(&self.#member)));
            (get, quote!(__netrole::Vector::set_xyz(&mut self.#member, location)))
        })
    }
}
