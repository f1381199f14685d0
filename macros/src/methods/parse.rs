//! Reads one method and takes netrole's attributes off it.

use darling::FromMeta;
use darling::util::Flag;
use proc_macro2::Span;
use quote::format_ident;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, Ident, ImplItemFn, LitStr, Meta, Pat, PatType, ReceiverKind,
    ReturnType, Token, Type,
};

use crate::crate_path::CratePath;
use crate::encoding::Encoding;
use crate::evolution::Since;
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
    pub forward: Flag,
    pub missing: Option<Ident>,
    pub wait: Option<Expr>,
    pub since: Since,
}

/// The contents of one `#[on(..)]`.
pub struct Hook {
    pub event: Ident,
    pub state: Option<Pat>,
    /// A timer's former names.
    pub was: Vec<String>,
}

impl Hook {
    pub fn is_timer(&self) -> bool {
        self.event == "timer"
    }
}

syn::custom_keyword!(was);

fn former_name(input: ParseStream) -> syn::Result<String> {
    input.parse::<was>()?;
    input.parse::<Token![=]>()?;
    input.parse::<LitStr>().map(|name| name.value())
}

impl Parse for Hook {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let event = input
            .parse()
            .map_err(|error| syn::Error::new(error.span(), "name an event, as in `#[on(tick)]`"))?;
        if !input.peek(syn::token::Paren) {
            let mut hook = Self { event, state: None, was: Vec::new() };
            while hook.is_timer()
                && input.parse::<Option<Token![,]>>()?.is_some()
                && !input.is_empty()
            {
                let advice = "a timer takes only its former names, as in `was = \"old_name\"`";
                let name =
                    former_name(input).map_err(|error| syn::Error::new(error.span(), advice));
                hook.was.push(name?);
            }
            return Ok(hook);
        }
        let pattern;
        syn::parenthesized!(pattern in input);
        Ok(Self {
            event,
            state: Some(Pat::parse_multi_with_leading_vert(&pattern)?),
            was: Vec::new(),
        })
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
    /// It has the attribute, even if the options are bad.
    pub is_rpc: bool,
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

    pub fn timer(&self) -> Option<&Hook> {
        self.hooks.iter().find(|hook| hook.is_timer())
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
pub fn context(ty: &Type) -> Option<Context> {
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
        encoding: Encoding::validate(options, &input.ty, mistakes),
    }
}

/// Takes off the attributes called `name`, also where they are spelt with the crate's path.
fn take(function: &mut ImplItemFn, name: &str, netrole: Option<&CratePath>) -> Vec<Attribute> {
    let is_ours = |attribute: &mut Attribute| {
        let path = attribute.path();
        match netrole {
            Some(netrole) => {
                path.is_ident(name)
                    || netrole.is_parent_of(path, name)
                    || CratePath::default().is_parent_of(path, name)
            }
            None => path.segments.last().is_some_and(|last| last.ident == name),
        }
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

/// `netrole` is `None` where a mistake has left the path unknown, and then any path will do.
pub fn method(
    mut function: ImplItemFn,
    netrole: Option<&CratePath>,
    mistakes: &mut Mistakes,
) -> Method {
    let rpcs = take(&mut function, "rpc", netrole);
    let rpc =
        mistakes.options(&rpcs, "rpc").zip(rpcs.first().map(|attribute| attribute.path().span()));
    let hooks = take(&mut function, "on", netrole)
        .iter()
        .filter_map(|attribute| mistakes.keep(attribute.parse_args()))
        .collect();
    let simulated = take(&mut function, "simulated", netrole).first().map(|attribute| {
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
    Method { function, is_rpc: !rpcs.is_empty(), rpc, hooks, simulated, parameters }
}
