//! Reads a struct and its attributes into a model.

use darling::FromMeta;
use darling::util::{Flag, Override, PathList, SpannedValue};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Data, DataStruct, DeriveInput, Expr, ExprLit, Ident, Lit, Member, Path, Type, Visibility,
};

use crate::encoding::{Encoding, EncodingOptions, QuantizeOptions};
use crate::evolution::Since;
use crate::mistakes::Mistakes;

#[derive(Default, FromMeta)]
pub struct ActorOptions {
    pub priority: Option<Expr>,
    pub update_rate: Option<Expr>,
    pub cull_distance: Option<Expr>,
    pub audible_radius: Option<Expr>,
    pub lifespan: Option<Expr>,
    pub always_relevant: Flag,
    pub owner_only: Flag,
    pub temporary: Flag,
    pub optional: Flag,
    pub dormant: Flag,
    pub hidden: Flag,
    pub blocks_players: Flag,
    pub remote_role: Option<Ident>,
    pub predicted: Option<Override<Ident>>,
    pub lendable: Flag,
    pub since: Since,
    pub transient: Flag,
    #[darling(multiple)]
    pub was: Vec<String>,
    pub migrate: Option<Ident>,
    #[darling(default)]
    pub implements: PathList,
    /// `CratePath` reads it. This only has it checked.
    #[darling(rename = "crate")]
    _crate: Option<Path>,
}

/// The expression of an `if`, quoted or bare, and its text.
pub struct Condition(pub Expr, pub String);

impl FromMeta for Condition {
    fn from_expr(expr: &Expr) -> darling::Result<Self> {
        match expr {
            Expr::Group(group) => Self::from_expr(&group.expr),
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                text.parse().map(|expr| Self(expr, text.value())).map_err(|error| {
                    syn::Error::new(
                        text.span(),
                        format!("this condition is not a Rust expression: {error}"),
                    )
                    .into()
                })
            }
            bare => Ok(Self(bare.clone(), bare.to_token_stream().to_string())),
        }
    }
}

#[derive(FromMeta)]
pub struct FieldOptions {
    #[darling(rename = "if")]
    pub condition: Option<Condition>,
    pub reset: Flag,
    pub notify: Option<Ident>,
    pub location: Flag,
    pub velocity: Flag,
    pub rotation: Flag,
    pub from: Option<Ident>,
    pub validate: Option<Ident>,
    pub flatten: Flag,
    pub state: Flag,
    pub predict: Flag,
    pub interpolate: Flag,
    pub rewind: Flag,
    pub tolerance: Option<Expr>,
    pub snap: Option<Expr>,
    pub since: Since,
    pub transient: Flag,
    #[darling(multiple)]
    pub was: Vec<String>,
    quantize: Option<SpannedValue<QuantizeOptions>>,
    max_len: Option<Expr>,
    serde: Flag,
    with: Option<Path>,
}

pub struct Field<'a> {
    pub member: Member,
    pub vis: &'a Visibility,
    pub ty: &'a Type,
    pub options: FieldOptions,
    pub encoding: Encoding,
}

#[derive(FromMeta)]
struct PersistOptions {
    serde: Flag,
    with: Option<Path>,
    #[darling(multiple)]
    was: Vec<String>,
}

/// A field that is saved and not sent.
pub struct Persisted<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub encoding: Encoding,
    pub was: Vec<String>,
}

pub fn name_of(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

pub struct Actor<'a> {
    pub input: &'a DeriveInput,
    pub options: ActorOptions,
    /// The replicated ones.
    pub fields: Vec<Field<'a>>,
    pub persisted: Vec<Persisted<'a>>,
    /// It derives `Replicate`, and so has no options.
    pub is_component: bool,
}

impl Actor<'_> {
    /// The trait that is derived, which the structs that it flattens must have too.
    pub fn derived(&self) -> TokenStream {
        if self.is_component { quote!(__netrole::Replicate) } else { quote!(__netrole::Actor) }
    }
}

pub fn actor<'a>(input: &'a DeriveInput, mistakes: &mut Mistakes) -> Actor<'a> {
    let options = mistakes.options(&input.attrs, "actor").unwrap_or_default();
    mistakes.forbid(
        &input.attrs,
        "replicate",
        "`#[replicate]` goes on a field; the struct takes `#[actor(..)]`",
    );
    let Data::Struct(data) = &input.data else {
        mistakes.add(&input.ident, "an actor is a struct; for a value inside one, derive `Wire`");
        return Actor {
            input,
            options,
            fields: Vec::new(),
            persisted: Vec::new(),
            is_component: false,
        };
    };
    mistakes.forbid(
        &input.attrs,
        "persist",
        "`#[persist]` goes on a field; every actor is saved unless it is `transient`",
    );
    let (fields, persisted) = (fields(data, mistakes), persisted(data, mistakes));
    Actor { input, options, fields, persisted, is_component: false }
}

fn persisted<'a>(data: &'a DataStruct, mistakes: &mut Mistakes) -> Vec<Persisted<'a>> {
    let mut persisted = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        if field.attrs.iter().any(|attribute| attribute.path().is_ident("replicate")) {
            mistakes.forbid(
                &field.attrs,
                "persist",
                "a replicated field is saved anyway; remove `#[persist]`",
            );
        } else if let Some(PersistOptions { serde, with, was }) =
            mistakes.options(&field.attrs, "persist")
        {
            let options = EncodingOptions { serde, with, ..EncodingOptions::default() };
            let encoding = Encoding::validate(options, &field.ty, mistakes);
            persisted.push(Persisted { member, ty: &field.ty, encoding, was });
        }
    }
    persisted
}

/// The replicated ones.
pub fn fields<'a>(data: &'a DataStruct, mistakes: &mut Mistakes) -> Vec<Field<'a>> {
    let mut fields = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        mistakes.forbid(
            &field.attrs,
            "actor",
            "`#[actor]` goes on the struct; a field takes `#[replicate(..)]`",
        );
        if let Some(mut options) = mistakes.options::<FieldOptions>(&field.attrs, "replicate") {
            let (quantize, max_len) = (options.quantize.take(), options.max_len.take());
            let encoding = Encoding::validate(
                EncodingOptions {
                    quantize,
                    max_len,
                    serde: options.serde,
                    with: options.with.take(),
                },
                &field.ty,
                mistakes,
            );
            fields.push(Field { member, vis: &field.vis, ty: &field.ty, options, encoding });
        }
    }
    fields
}
