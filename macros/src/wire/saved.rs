//! Writes the methods of the `Wire` impl that save a value and load it by its names.

use proc_macro2::TokenStream;
use quote::quote;

use super::arm::{Arm, Piece};
use crate::evolution::saved_names;
use crate::tokens::private;

pub fn methods(name: &str, arms: &[Arm]) -> TokenStream {
    let private = private();
    let rule = quote!(#private::Rule<#private::Exact>);
    let saves = arms.iter().map(save);
    // A present name comes before another variant's former one.
    let by_name = arms.iter().map(|arm| load(std::slice::from_ref(&arm.variant.name), arm));
    let renamed = arms.iter().filter(|arm| !arm.variant.was.is_empty());
    let by_former_name = renamed.map(|arm| load(&arm.variant.was, arm));
    quote! {
        fn write_saved(_: #rule, value: &Self, saver: &mut #private::Saver) {
            match value { #(#saves)* }
        }

        #[allow(unused_mut, unreachable_patterns)]
        fn read_saved(
            _: #rule,
            saved: &#private::Saved,
            loader: &mut #private::Loader<'_>,
        ) -> ::core::result::Result<Self, #private::Mismatch> {
            #[allow(unused_imports)]
            use #private::NoFiller as _;
            let mut members = loader.record(#name, saved)?;
            let value = match members.variant() {
                #(#by_name)*
                #(#by_former_name)*
                _ => return ::core::result::Result::Err(loader.is_no::<Self>(saved)),
            };
            members.finish(loader);
            ::core::result::Result::Ok(value)
        }
    }
}

fn save(arm @ Arm { variant, value_pattern, .. }: &Arm) -> TokenStream {
    let (private, name) = (private(), &variant.name);
    let members = variant.parts.iter().map(|part| part.name());
    let parts = arm
        .each(|Piece { wire, rule, value, .. }| quote!(#wire::write_saved(#rule, #value, saver);));
    quote! {
        #value_pattern => {
            static __NETROLE_RECORD: #private::Record = #private::Record { variant: #name, members: &[#(#members),*] };
            saver.record(&__NETROLE_RECORD, |saver| { #(#parts)* });
        }
    }
}

fn load(names: &[String], arm @ Arm { variant, .. }: &Arm) -> TokenStream {
    let (private, path) = (private(), &variant.path);
    let parts = arm.each(|Piece { part, ty, marker, rule, .. }| {
        // A stored member goes to the one that has its name now, if there is one.
        let mut was = part.was.clone();
        was.retain(|name| variant.parts.iter().all(|other| other.name() != *name));
        let (member, names) = (&part.member, saved_names(&part.name(), &was));
        let fill = match &part.fallback {
            Some(fallback) => quote!(::core::option::Option::Some(#fallback)),
            None => quote!(#private::Filler::<#ty>(::core::marker::PhantomData).fill()),
        };
        quote!(#member: members.take::<#ty, #marker>(#names, #rule, || #fill, loader)?)
    });
    quote!(#(#names)|* => #path { #(#parts),* },)
}
