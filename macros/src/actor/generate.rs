//! Writes the `Actor` impl.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Member;
use syn::ext::IdentExt;

use super::parse::{Actor, ActorOptions, Condition, Field};
use super::projection::projection;
use super::validate::REMOTE_ROLES;
use crate::tokens::{as_float, at, private, replace, use_otherwise};

pub fn actor(actor: &Actor) -> TokenStream {
    let (private, ident) = (private(), &actor.input.ident);
    let name = ident.unraw().to_string();
    let [settings, reach] = [settings(&actor.options), reach(&actor.fields)]
        .map(|tokens| replace(tokens, &|name| (name == "Self").then(|| ident.to_token_stream())));
    let own_fields = actor.fields.iter().filter(|field| !field.options.flatten.is_present());
    let (assertions, otherwise) =
        (own_fields.map(|field| field.encoding.assertions(field.ty)), use_otherwise());
    let fields = tree(&actor.fields.iter().map(field_set).collect::<Vec<_>>());
    let numbered = numbered(&actor.fields);
    let notifies = numbered.iter().map(|(index, field)| notify(index, field));
    let validators = numbered.iter().map(|(index, field)| validator(index, field));
    let casts = actor.options.implements.iter().map(
        |path| quote_spanned!(at(path)=> casts.add::<dyn #path>(|actor| actor, |actor| actor);),
    );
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
            const METHODS: #private::Methods<Self> = {
                use #private::Fallback as _;
                Self::__NETROLE_METHODS
            };

            fn fields() -> impl #private::FieldSet<Self> {
                #otherwise
                #(#assertions)*
                #fields
            }

            fn notify(
                actor: &mut Self,
                cx: &mut __netrole::Cx<'_, Self>,
                field: usize,
                old: ::std::boxed::Box<dyn ::core::any::Any>,
            ) {
                #(#notifies)*
            }

            fn validate(actor: &Self, cx: &mut __netrole::Cx<'_, Self>, field: usize, new: &dyn ::core::any::Any) -> bool {
                #(#validators)*
                true
            }

            fn casts(casts: &mut #private::Casts<Self>) {
                #(#casts)*
            }
        }
    };
    quote! {
        // The two structs have no names outside this block, so they clash with none of the game's.
        const _: () = {
            // Apart from the impl, so that `cargo check` evaluates them and finds a bad one.
            const __NETROLE_SETTINGS: __netrole::Settings = #settings;
            const __NETROLE_REACH: #private::Reach = #reach;

            #view_definition
            #rewound_definition
            #implementation
        };

        #state
    }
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

fn reach(fields: &[Field]) -> TokenStream {
    let (embedded, own): (Vec<_>, Vec<_>) =
        fields.iter().partition(|field| field.options.flatten.is_present());
    let locations = own.iter().filter(|field| field.options.location.is_present()).count();
    let velocities = own.iter().filter(|field| field.options.velocity.is_present()).count();
    let embeds = embedded.iter().map(|Field { ty, .. }| quote_spanned!(at(ty)=> .embed::<#ty>()));
    let (private, count) = (private(), own.len());
    quote!(#private::Reach { fields: #count, locations: #locations, velocities: #velocities } #(#embeds)*)
}

/// Balanced, so that the compiler's recursion stays shallow.
fn tree(sets: &[TokenStream]) -> TokenStream {
    match sets {
        [] => TokenStream::new(),
        [only] => only.clone(),
        _ => {
            let (left, right) = sets.split_at(sets.len() / 2);
            let (private, left, right) = (private(), tree(left), tree(right));
            quote!(#private::Pair(#left, #right))
        }
    }
}

fn field_set(Field { member, ty, options, encoding, .. }: &Field) -> TokenStream {
    let name = match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    };
    let accessors = quote!(|actor: &Self| &actor.#member, |actor: &mut Self| &mut actor.#member);
    if options.flatten.is_present() {
        return quote_spanned! {at(ty)=>
            __netrole::__private::embedded(#name, <#ty as __netrole::Actor>::fields(), #accessors)
        };
    }
    let reset = options.reset.is_present();
    let condition_text = match &options.condition {
        Some(Condition(_, text)) => quote!(::core::option::Option::Some(#text)),
        None => quote!(::core::option::Option::None),
    };
    let (notify, from_owner) = (options.notify.is_some(), options.from.is_some());
    let (location, velocity) = (options.location.is_present(), options.velocity.is_present());
    let [state, predict, interpolate, rewind] =
        [options.state, options.predict, options.interpolate, options.rewind]
            .map(|flag| flag.is_present());
    let [tolerance, snap] = [&options.tolerance, &options.snap].map(|distance| match distance {
        Some(distance) => {
            let distance = as_float(distance, quote!(f64));
            quote!(::core::option::Option::Some(#distance))
        }
        None => quote!(::core::option::Option::None),
    });
    let vector = match location || velocity {
        true => quote_spanned!(at(ty)=> {
            __netrole::__private::is_vector::<#ty>();
            __netrole::__private::Conversions::<#ty>(::core::marker::PhantomData).access()
        }),
        false => quote!(()),
    };
    let (rule, condition) = (encoding.rule(ty), condition(options.condition.as_ref()));
    quote_spanned! {at(ty)=>
        __netrole::__private::field::<Self, #ty, _>(
            #name,
            #rule,
            __netrole::__private::FieldOptions {
                condition: #condition_text,
                reset: #reset,
                notify: #notify,
                from_owner: #from_owner,
                location: #location,
                velocity: #velocity,
                state: #state,
                predict: #predict,
                interpolate: #interpolate,
                rewind: #rewind,
                tolerance: #tolerance,
                snap: #snap,
            },
            #vector,
            #accessors,
            #condition,
        )
    }
}

fn condition(condition: Option<&Condition>) -> TokenStream {
    let Some(Condition(expr, _)) = condition else { return quote!(|_, _| true) };
    let body = replace(expr.to_token_stream(), &|name| {
        let local =
            if name == "self" { "__netrole_actor" } else { (name == "net").then_some("net")? };
        Some(Ident::new(local, at(name)).into_token_stream())
    });
    quote!(|__netrole_actor: &Self, net: &__netrole::Net<'_>| -> bool { #body })
}

/// Each field with the index of its first part among all of the actor's.
fn numbered<'a>(fields: &'a [Field<'a>]) -> Vec<(TokenStream, &'a Field<'a>)> {
    let (mut own, mut embedded) = (0usize, TokenStream::new());
    let indices = fields.iter().map(|Field { ty, options, .. }| {
        let index = quote!((#own #embedded));
        match options.flatten.is_present() {
            true => embedded.extend(quote!(+ <#ty as __netrole::Actor>::REACH.fields)),
            false => own += 1,
        }
        index
    });
    indices.zip(fields).collect()
}

/// Passes a call about one of an embedded struct's fields on to that struct.
fn forward(index: &TokenStream, ty: &syn::Type, call: TokenStream) -> TokenStream {
    quote! {
        if let ::core::option::Option::Some(field) = field.checked_sub(#index) {
            if field < <#ty as __netrole::Actor>::REACH.fields {
                return <#ty as __netrole::Actor>::#call;
            }
        }
    }
}

fn notify(index: &TokenStream, Field { member, ty, options, .. }: &Field) -> Option<TokenStream> {
    if options.flatten.is_present() {
        return Some(forward(
            index,
            ty,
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
            ty,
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
