//! `#[derive(Replicate)]`: an actor's field options, without its methods and settings.

use darling::FromMeta;
use darling::util::Flag;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DeriveInput, Path, parse_quote};

use super::fields::replicated;
use super::generate::{forward, numbered, reach};
use super::parse::{self, Actor, Field};
use super::projection::projection;
use super::validate;
use crate::crate_path::CratePath;
use crate::encoding::Encoding;
use crate::mistakes::Mistakes;
use crate::tokens::{at, private, replace, use_otherwise};

/// Those on the type itself.
#[derive(Default, FromMeta)]
#[darling(allow_unknown_fields)]
struct Options {
    predict: Flag,
    /// `CratePath` reads it. This only has it checked.
    #[darling(rename = "crate")]
    _crate: Option<Path>,
}

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let options: Options = mistakes.options(&input.attrs, "replicate").unwrap_or_default();
    let mut component = Actor {
        input,
        options: Default::default(),
        fields: Vec::new(),
        persisted: Vec::new(),
        is_component: true,
    };
    if let Data::Struct(data) = &input.data {
        component.fields = parse::fields(data, &mut mistakes);
    }
    for field in component.fields.iter_mut().filter(|field| !field.options.flatten.is_present()) {
        // What a rollback brings back must come back whole.
        if options.predict.is_present() {
            field.options.predict = options.predict;
        }
    }
    check(&component, &mut mistakes);
    if !mistakes.is_empty() {
        // An empty impl beside the errors keeps every use of the type from adding one more.
        component.fields.clear();
    }
    let netrole =
        CratePath::find(&input.attrs, "replicate").filter(|_| input.generics.params.is_empty());
    let generated =
        netrole.map(|netrole| netrole.resolve(generate(&component, options.predict.is_present())));
    quote!(#mistakes #generated)
}

fn check(component: &Actor, mistakes: &mut Mistakes) {
    let input = component.input;
    for option in crate::crate_path::options(&input.attrs, "replicate") {
        if option[0].to_string() != "predict" && !crate::crate_path::is_crate_option(&option) {
            mistakes.add(
                &option[0],
                "the type itself takes only `predict` and `crate`; other options go on its fields",
            );
        }
    }
    match &input.data {
        Data::Struct(data)
            if !data.fields.is_empty() && data.fields.iter().all(|field| !is_marked(field)) =>
        {
            mistakes.add(&input.ident, "none of this component's fields would be sent; put `#[replicate]` on those that should be");
        }
        Data::Union(_) => mistakes.add(&input.ident, "a component is a struct or an enum"),
        _ => {}
    }
    for Field { member, options, .. } in &component.fields {
        if options.transient.is_present() || !options.was.is_empty() {
            mistakes.add(
                member,
                "netrole does not save entities, so a component has no `transient` or `was`",
            );
        }
        if let Some(notify) = &options.notify {
            mistakes.add(notify, "a component has no `notify`; use its engine's change detection, such as `Changed<T>`");
        }
        if let Some(since) = &options.since {
            mistakes.add_at(
                since.span(),
                "a game of entities has one version, so a component has no `since`",
            );
        }
        if options.state.is_present() {
            mistakes.add_at(options.state.span(), "a component has no hooks for a `state` to choose; use `predict` to have it predicted");
        }
    }
    validate::actor(component, mistakes);
}

fn is_marked(field: &syn::Field) -> bool {
    field.attrs.iter().any(|attribute| attribute.path().is_ident("replicate"))
}

fn generate(component: &Actor, is_predicted: bool) -> TokenStream {
    let (private, ident) = (private(), &component.input.ident);
    let reach =
        replace(reach(component), &|name| (name == "Self").then(|| ident.to_token_stream()));
    let numbered = numbered(component);
    let replicated = match component.input.data {
        Data::Enum(_) => whole_value(ident, is_predicted),
        _ => replicated(ident, &numbered, false),
    };
    let (view_definition, view) = projection(component, "View", |options| options.interpolate);
    let (rewound_definition, rewound) = projection(component, "Rewound", |options| options.rewind);
    let validators = numbered.iter().filter_map(|(index, field)| validator(index, field));
    let own_fields = usize::from(matches!(component.input.data, Data::Enum(_)));
    quote! {
        const _: () = {
            // Apart from the impl, so that `cargo check` evaluates it and finds a bad one.
            const __NETROLE_REACH: #private::Reach = #reach;

            #view_definition
            #rewound_definition
            #replicated

            #[automatically_derived]
            impl __netrole::Replicate for #ident {
                type View = #view;
                type Rewound = #rewound;

                const REACH: #private::Reach = #private::Reach { fields: __NETROLE_REACH.fields + #own_fields, ..__NETROLE_REACH };
                const IS_PREDICTED: bool = #is_predicted;

                fn validate(component: &Self, field: usize, new: &dyn ::core::any::Any) -> bool {
                    #(#validators)*
                    true
                }
            }
        };
    }
}

/// An enum is sent by its `Wire` impl, as one field.
fn whole_value(ident: &syn::Ident, predict: bool) -> TokenStream {
    let (private, otherwise, ty) = (private(), use_otherwise(), parse_quote!(#ident));
    let (rule, assertions) = (Encoding::default().rule(&ty), Encoding::default().assertions(&ty));
    quote! {
        #[automatically_derived]
        impl #private::Replicated for #ident {
            fn describe(this: &Self, fields: &mut #private::Describer) {
                #otherwise
                #assertions
                let options = #private::FieldOptions { predict: #predict, ..#private::FieldOptions::NONE };
                fields.field::<Self, _>("value", #rule, &options, (), this);
            }

            fn quantize(this: &Self, row: &mut #private::RowWriter<'_>) {
                #otherwise
                row.put::<Self, _>(#rule, this);
            }

            fn dequantize(this: &mut Self, row: &mut #private::RowReader<'_>) {
                #otherwise
                row.get::<Self, _>(#rule, this);
            }

            fn clone_predicted(from: &Self, to: &mut Self, fields: u128) -> u128 {
                #otherwise
                (fields & 1 == 1 && #private::Conversions::<Self>(::core::marker::PhantomData).clone_field(from, to)) as u128
            }
        }
    }
}

fn validator(
    index: &TokenStream,
    Field { member, ty, options, .. }: &Field,
) -> Option<TokenStream> {
    if options.flatten.is_present() {
        let call = quote!(validate(&component.#member, field, new));
        return Some(forward(index, (ty, quote!(__netrole::Replicate)), call));
    }
    let method = options.validate.as_ref()?;
    Some(quote_spanned! {at(method)=>
        if field == #index {
            return new.downcast_ref::<#ty>().is_some_and(|new| Self::#method(component, new));
        }
    })
}
