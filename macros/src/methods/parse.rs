//! Reads one method and takes netrole's attributes off it.

use darling::FromMeta;
use darling::util::Flag;
use proc_macro2::Span;
use quote::format_ident;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, Ident, ImplItemFn, Meta, Pat, PatType, ReceiverKind, ReturnType, Type,
};

use crate::encoding::Encoding;
use crate::mistakes::Mistakes;
use crate::tokens::ungrouped;

#[derive(FromMeta)]
pub struct RpcOptions {
    pub server: Flag,
    pub client: Flag,
    pub multicast: Flag,
    pub reliable: Flag,
    pub unreliable: Flag,
    pub predicted: Flag,
    pub skip_owner: Flag,
    pub validate: Option<Ident>,
    pub timeout: Option<Expr>,
}

/// The contents of one `#[on(..)]`.
pub struct Hook {
    pub event: Ident,
    pub state: Option<Pat>,
}

impl Parse for Hook {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let event = input
            .parse()
            .map_err(|error| syn::Error::new(error.span(), "name an event, as in `#[on(tick)]`"))?;
        if !input.peek(syn::token::Paren) {
            return Ok(Self { event, state: None });
        }
        let pattern;
        syn::parenthesized!(pattern in input);
        Ok(Self { event, state: Some(Pat::parse_multi_with_leading_vert(&pattern)?) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Cx,
    Authority,
}

/// A parameter other than `self`.
pub struct Parameter {
    /// Its own if its pattern is a plain name.
    pub name: Ident,
    pub ty: Type,
    pub context: Option<Context>,
    pub encoding: Encoding,
}

pub struct Method {
    pub function: ImplItemFn,
    pub rpc: Option<(RpcOptions, Span)>,
    pub hooks: Vec<Hook>,
    pub simulated: Option<Span>,
    pub parameters: Vec<Parameter>,
}

impl Method {
    pub fn context(&self) -> Option<Context> {
        self.parameters.iter().find_map(|parameter| parameter.context)
    }

    /// The type that it returns, unless that is `()`.
    pub fn result(&self) -> Option<&Type> {
        let ReturnType::Type(_, ty) = &self.function.sig.output else { return None };
        Some(&**ty)
            .filter(|ty| !matches!(ungrouped(ty), Type::Tuple(tuple) if tuple.elems.is_empty()))
    }

    pub fn is_mutable(&self) -> bool {
        let receiver = self.function.sig.receiver();
        receiver
            .is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Reference(_, _, Some(_))))
    }

    pub fn cfgs(&self) -> impl Iterator<Item = &Attribute> {
        self.function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"))
    }
}

/// A macro sees only names, so a context must be spelt `Cx` or `Authority`, by any path.
fn context(ty: &Type) -> Option<Context> {
    let Type::Reference(reference) = ungrouped(ty) else { return None };
    let Type::Path(path) = ungrouped(&reference.elem) else { return None };
    let name = &path.path.segments.last()?.ident;
    (name == "Cx").then_some(Context::Cx).or((name == "Authority").then_some(Context::Authority))
}

fn parameter(index: usize, input: &mut PatType, mistakes: &mut Mistakes) -> Parameter {
    let options = mistakes.options(&input.attrs, "wire").unwrap_or_default();
    input.attrs.retain(|attribute| !attribute.path().is_ident("wire"));
    let context = context(&input.ty);
    let name = match &*input.pat {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument{index}"),
    };
    // The role is read from it.
    if context.is_some() && matches!(*input.pat, Pat::Wild(_)) {
        *input.pat = syn::parse_quote!(#name);
    }
    Parameter {
        name,
        ty: (*input.ty).clone(),
        context,
        encoding: Encoding::validate(options, mistakes),
    }
}

/// Takes off the attributes called `name`, also where they are spelt `netrole::name`.
fn take(function: &mut ImplItemFn, name: &str) -> Vec<Attribute> {
    let is_ours = |attribute: &mut Attribute| {
        let segments: Vec<_> =
            attribute.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
        segments == [name] || segments == ["netrole", name]
    };
    let mut taken: Vec<_> = function.attrs.extract_if(.., is_ours).collect();
    for attribute in &mut taken {
        let (Meta::Path(path)
        | Meta::List(syn::MetaList { path, .. })
        | Meta::NameValue(syn::MetaNameValue { path, .. })) = &mut attribute.meta;
        *path = Ident::new(name, path.span()).into();
    }
    taken
}

pub fn method(mut function: ImplItemFn, mistakes: &mut Mistakes) -> Method {
    let rpcs = take(&mut function, "rpc");
    let rpc =
        mistakes.options(&rpcs, "rpc").zip(rpcs.first().map(|attribute| attribute.path().span()));
    let hooks = take(&mut function, "on")
        .iter()
        .filter_map(|attribute| mistakes.keep(attribute.parse_args()))
        .collect();
    let simulated = take(&mut function, "simulated").first().map(|attribute| {
        if !matches!(attribute.meta, Meta::Path(_)) {
            mistakes.add(attribute, "`#[simulated]` takes no options");
        }
        attribute.path().span()
    });
    let typed = function.sig.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let parameters = typed.enumerate().map(|(index, input)| {
        if rpcs.is_empty() {
            mistakes.forbid(
                &input.attrs,
                "wire",
                "`#[wire(..)]` is for the arguments of an `#[rpc]`",
            );
        } else {
            mistakes.forbid(&input.attrs, "cfg", "an RPC has the same arguments in every build");
        }
        parameter(index, input, mistakes)
    });
    let parameters = parameters.collect();
    Method { function, rpc, hooks, simulated, parameters }
}
