//! Writes the `Actor` impl.

use darling::util::Override;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};

use syn::ext::IdentExt;

use super::fields::replicated;
use super::parse::{Actor, ActorOptions, Field, FieldOptions};
use super::projection::projection;
use super::saved;
use super::validate::REMOTE_ROLES;
use crate::tokens::{as_float, at, private, replace};

pub fn actor(actor: &Actor) -> TokenStream {
    let (private, ident) = (private(), &actor.input.ident);
    let name = ident.unraw().to_string();
    let [settings, reach] = [settings(&actor.options), reach(actor)]
        .map(|tokens| replace(tokens, &|name| (name == "Self").then(|| ident.to_token_stream())));
    let numbered = numbered(actor);
    let replicated = replicated(ident, &numbered, actor.options.lendable.is_present());
    let (authority, (saved, saved_checks)) = (authority(actor), saved::items(actor));
    let (notify, validate, casts) =
        (notify_fn(&numbered), validate_fn(&numbered), casts_fn(&actor.options));
    let state = actor.fields.iter().find(|field| field.options.state.is_present()).map(
        |Field { member, ty, .. }| {
            quote! {
                impl #ident {
                    #[doc(hidden)]
                    #[allow(private_interfaces)]
                    pub(crate) fn __netrole_state(&self) -> &#ty {
                        &self.#member
                    }
                }
            }
        },
    );
    let (view_definition, view) = projection(actor, "View", |options| options.interpolate);
    let (rewound_definition, rewound) = projection(actor, "Rewound", |options| options.rewind);
    let implementation = quote! {
        #[automatically_derived]
        impl __netrole::Actor for #ident {
            type View = #view;
            type Rewound = #rewound;

            const NAME: &'static str = #name;
            const SETTINGS: __netrole::Settings = __NETROLE_SETTINGS;
            const REACH: #private::Reach = __NETROLE_REACH;
            const METHODS: #private::Methods = {
                use #private::Fallback as _;
                Self::__NETROLE_METHODS
            };

            #authority
            #notify
            #validate
            #casts
            #saved
        }
    };
    let lendable = actor.options.lendable;
    let lending_check = lendable.is_present().then(|| {
        let methods = quote!(<#ident as __netrole::Actor>::METHODS);
        quote_spanned!(lendable.span()=> const _: () = #methods.check_lendable();)
    });
    quote! {
        // The two structs have no names outside this block, so they clash with none of the game's.
        const _: () = {
            // Apart from the impl, so that `cargo check` evaluates them and finds a bad one.
            const __NETROLE_SETTINGS: __netrole::Settings = #settings;
            const __NETROLE_REACH: #private::Reach = #reach;

            #lending_check
            #saved_checks
            #view_definition
            #rewound_definition
            #replicated
            #implementation
        };

        #state
    }
}

/// The constants that say which machines besides the server may move the actor.
fn authority(Actor { options, .. }: &Actor) -> TokenStream {
    let private = private();
    let prediction = options.predicted.iter().map(|when| match when {
        Override::Inherit => quote!(Always),
        Override::Explicit(_) => quote!(OnTouch),
    });
    let lendable = options.lendable.is_present().then(|| {
        quote!(
            const IS_LENDABLE: bool = true;
        )
    });
    quote! {
        #(const PREDICTED: #private::Predicted = #private::Predicted::#prediction;)*
        #lendable
    }
}

/// Like the next two, `None` where the trait's default will do.
fn notify_fn(fields: &[(TokenStream, &Field)]) -> Option<TokenStream> {
    let cases: Vec<_> = fields.iter().filter_map(|(index, field)| notify(index, field)).collect();
    (!cases.is_empty()).then(|| {
        quote! {
            fn notify(
                actor: &mut Self,
                cx: &mut __netrole::Cx<'_, Self>,
                field: usize,
                old: ::std::boxed::Box<dyn ::core::any::Any>,
            ) {
                #(#cases)*
            }
        }
    })
}

fn validate_fn(fields: &[(TokenStream, &Field)]) -> Option<TokenStream> {
    let cases: Vec<_> =
        fields.iter().filter_map(|(index, field)| validator(index, field)).collect();
    (!cases.is_empty()).then(|| {
        quote! {
            fn validate(
                actor: &Self,
                cx: &mut __netrole::Cx<'_, Self>,
                field: usize,
                new: &dyn ::core::any::Any,
            ) -> bool {
                #(#cases)*
                true
            }
        }
    })
}

fn casts_fn(options: &ActorOptions) -> Option<TokenStream> {
    let casts = options.implements.iter().map(
        |path| quote_spanned!(at(path)=> casts.add::<dyn #path>(|actor| actor, |actor| actor);),
    );
    (!options.implements.is_empty()).then(|| {
        quote! {
            const HAS_CASTS: bool = true;

            fn casts(casts: &mut __netrole::__private::Casts<Self>) {
                #(#casts)*
            }
        }
    })
}

fn settings(options: &ActorOptions) -> TokenStream {
    let float = |value| as_float(value, quote!(f32));
    let some = |value: TokenStream| quote!(::core::option::Option::Some(#value));
    let seconds = |value| {
        let seconds = as_float(value, quote!(f64));
        quote!(__netrole::Settings::seconds(#seconds))
    };
    let role = options
        .remote_role
        .as_ref()
        .and_then(|role| REMOTE_ROLES.iter().find(|(name, _)| role == name));
    let role = role.map(|(_, variant)| format_ident!("{variant}"));
    let values = [
        ("priority", options.priority.as_ref().map(float)),
        ("update_rate", options.update_rate.as_ref().map(float).map(some)),
        ("cull_distance", options.cull_distance.as_ref().map(float).map(some)),
        ("audible_radius", options.audible_radius.as_ref().map(float).map(some)),
        ("lifespan", options.lifespan.as_ref().map(seconds).map(some)),
        ("remote_role", role.map(|role| quote!(__netrole::Role::#role))),
    ];
    let flags = [
        ("always_relevant", options.always_relevant),
        ("owner_only", options.owner_only),
        ("temporary", options.temporary),
        ("optional", options.optional),
        ("dormant", options.dormant),
        ("hidden", options.hidden),
        ("blocks_players", options.blocks_players),
    ];
    let flags = flags.map(|(name, flag)| (name, flag.is_present().then(|| quote!(true))));
    let assignments = values.into_iter().chain(flags).filter_map(|(name, value)| {
        let (name, value) = (format_ident!("{name}"), value?);
        Some(quote!(settings.#name = #value;))
    });
    quote!({
        let mut settings = __netrole::Settings::DEFAULT;
        #(#assignments)*
        settings.checked()
    })
}

pub fn reach(Actor { fields, is_component, .. }: &Actor) -> TokenStream {
    let (embedded, own): (Vec<_>, Vec<_>) =
        fields.iter().partition(|field| field.options.flatten.is_present());
    let having = |has: fn(&FieldOptions) -> bool| own.iter().filter(|it| has(&it.options)).count();
    let locations = having(|options| options.location.is_present());
    let velocities = having(|options| options.velocity.is_present());
    let rotations = having(|options| options.rotation.is_present());
    let notifies = having(|options| options.notify.is_some());
    let validators = having(|options| options.validate.is_some());
    let embeds = embedded.iter().map(|Field { ty, .. }| match is_component {
        true => quote_spanned!(at(ty)=> .plus(<#ty as __netrole::Replicate>::REACH)),
        false => quote_spanned!(at(ty)=> .embed::<#ty>()),
    });
    let (private, count) = (private(), own.len());
    quote! {
        #private::Reach {
            fields: #count,
            locations: #locations,
            velocities: #velocities,
            rotations: #rotations,
            notifies: #notifies,
            validators: #validators,
        }
        #(#embeds)*
    }
}

/// Each field with the index of its first part among all of the actor's.
pub fn numbered<'a>(actor: &'a Actor<'a>) -> Vec<(TokenStream, &'a Field<'a>)> {
    let (fields, derived) = (&actor.fields, actor.derived());
    let (mut own, mut embedded) = (0usize, TokenStream::new());
    let indices = fields.iter().map(|Field { ty, options, .. }| {
        let index = quote!((#own #embedded));
        match options.flatten.is_present() {
            true => embedded.extend(quote!(+ <#ty as #derived>::REACH.fields)),
            false => own += 1,
        }
        index
    });
    indices.zip(fields).collect()
}

/// Passes a call about one of an embedded struct's fields on to that struct.
pub fn forward(
    index: &TokenStream,
    (ty, derived): (&syn::Type, TokenStream),
    call: TokenStream,
) -> TokenStream {
    quote! {
        if let ::core::option::Option::Some(field) = field.checked_sub(#index) {
            if field < <#ty as #derived>::REACH.fields {
                return <#ty as #derived>::#call;
            }
        }
    }
}

fn notify(index: &TokenStream, Field { member, ty, options, .. }: &Field) -> Option<TokenStream> {
    if options.flatten.is_present() {
        return Some(forward(
            index,
            (ty, quote!(__netrole::Actor)),
            quote!(notify(&mut actor.#member, &mut cx.retype(), field, old)),
        ));
    }
    let method = options.notify.as_ref()?;
    let name = method.unraw().to_string();
    Some(quote_spanned! {at(method)=>
        if field == #index {
            if let ::core::result::Result::Ok(old) = old.downcast::<#ty>() {
                Self::#method(actor, &mut cx.retype::<Self>().admitting(#name), *old);
            }
            return;
        }
    })
}

fn validator(
    index: &TokenStream,
    Field { member, ty, options, .. }: &Field,
) -> Option<TokenStream> {
    if options.flatten.is_present() {
        return Some(forward(
            index,
            (ty, quote!(__netrole::Actor)),
            quote!(validate(&actor.#member, &mut cx.retype(), field, new)),
        ));
    }
    let method = options.validate.as_ref()?;
    Some(quote_spanned! {at(method)=>
        if field == #index {
            let both = cx.authority().zip(new.downcast_ref::<#ty>());
            return both.is_some_and(|(mut cx, new)| Self::#method(actor, &mut cx, new));
        }
    })
}
