//! Writes the part of the `Actor` impl that saves and loads it, and says how the type has changed.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Member, Type};

use super::parse::{Actor, Field, Persisted, name_of};
use crate::encoding::Encoding;
use crate::evolution::{added_in, saved_names};
use crate::tokens::{at, private, use_otherwise};

/// The statements that save one field, and those that load it.
type Both = (TokenStream, TokenStream);

/// The items of the impl, and the assertions that go beside it.
pub fn items(actor: &Actor) -> (TokenStream, TokenStream) {
    let (private, otherwise, options) = (private(), use_otherwise(), &actor.options);
    let replicated = actor.fields.iter().filter(|field| !field.options.transient.is_present());
    let fields =
        replicated.map(replicated_field).chain(actor.persisted.iter().map(persisted_field));
    let (saves, loads): (Vec<_>, Vec<_>) = fields.unzip();
    let (since, is_transient, was) =
        (added_in(&options.since), options.transient.is_present(), &options.was);
    let migrate = match &options.migrate {
        Some(method) => quote_spanned! {at(method)=>
            ::core::option::Option::Some(|actor, stored| Self::#method(__netrole::__private::typed_mut(actor), stored))
        },
        None => quote!(::core::option::Option::None),
    };
    let functions = (!saves.is_empty()).then(|| {
        quote! {
            fn __netrole_save(this: &Self, saver: &mut #private::Saver) {
                #otherwise
                #(#saves)*
            }

            fn __netrole_load(this: &mut Self, fields: &mut #private::FieldLoader<'_, '_>) {
                #otherwise
                #(#loads)*
            }
        }
    });
    let items = quote! {
        const __NETROLE_EVOLUTION: #private::Evolution = #private::Evolution {
            since: #since,
            is_transient: #is_transient,
            was: &[#(#was),*],
            migrate: #migrate,
        };

        #functions
    };
    let flattened = actor.fields.iter().filter(|field| field.options.flatten.is_present());
    let checks = flattened.map(|Field { ty, .. }| {
        quote_spanned!(at(ty)=> const _: () = <#ty as __netrole::Actor>::__NETROLE_EVOLUTION.check_flattened();)
    });
    (items, checks.collect())
}

fn replicated_field(Field { member, ty, options, encoding, .. }: &Field) -> Both {
    if !options.flatten.is_present() {
        return value(member, ty, encoding, &options.was);
    }
    let (inner, name) = (quote_spanned!(at(ty)=> <#ty as __netrole::Actor>), name_of(member));
    let load = quote!(fields.flatten(#name, &mut |fields| #inner::__netrole_load(&mut this.#member, fields)););
    (quote!(#inner::__netrole_save(&this.#member, saver);), load)
}

fn persisted_field(Persisted { member, ty, encoding, was }: &Persisted) -> Both {
    let (assertions, (save, load)) = (encoding.assertions(ty), value(member, ty, encoding, was));
    (quote!(#assertions #save), load)
}

fn value(member: &Member, ty: &Type, encoding: &Encoding, was: &[String]) -> Both {
    let (rule, names) = (encoding.rule(ty), saved_names(&name_of(member), was));
    let save = quote_spanned!(at(ty)=> saver.put::<#ty, _>(#rule, &this.#member););
    (save, quote_spanned!(at(ty)=> fields.get::<#ty, _>(#names, #rule, &mut this.#member);))
}
