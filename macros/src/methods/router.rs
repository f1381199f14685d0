//! Turns an RPC into a router with its name, a hidden body, and a row for the runtime's table.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{ImplItemFn, Visibility};

use super::parse::{Context, Method, Parameter, RpcOptions};
use crate::encoding::Encoding;
use crate::evolution::added_in;
use crate::tokens::{as_float, at, private, use_otherwise};

const DEFAULT_TIMEOUT_SECONDS: f64 = 10.0;
const DEFAULT_WAIT_SECONDS: f64 = 0.1;

pub fn body_name(method: &Method) -> Ident {
    let name = &method.function.sig.ident;
    Ident::new(&format!("__netrole_{}", name.unraw()), at(name))
}

/// Calls the body on `actor`, and gives an `Option` of its result: an `Authority` may be missing.
fn call_body(
    method: &Method,
    actor: &TokenStream,
    cx: &TokenStream,
    arguments: &[Ident],
) -> TokenStream {
    let body = body_name(method);
    match method.context() {
        Some(Context::Authority) => {
            quote!(#cx.authority().map(|mut __netrole_cx| Self::#body(#actor, &mut __netrole_cx, #(#arguments),*)))
        }
        _ => quote!(::core::option::Option::Some(Self::#body(#actor, #cx, #(#arguments),*))),
    }
}

pub fn functions(method: &Method, options: &RpcOptions, ordinal: usize) -> TokenStream {
    let ImplItemFn { attrs, vis, sig, .. } = &method.function;
    let mut body = ImplItemFn { vis: Visibility::Inherited, ..method.function.clone() };
    body.sig.ident = body_name(method);
    let is_for_callers = |attribute: &syn::Attribute| {
        ["doc", "deprecated", "must_use"].iter().any(|name| attribute.path().is_ident(name))
    };
    body.attrs.retain(|attribute| !is_for_callers(attribute));
    let attributes =
        attrs.iter().filter(|attribute| is_for_callers(attribute)).chain(method.cfgs());

    let receiver = if method.is_mutable() { quote!(&mut self) } else { quote!(&self) };
    // The author's own names, for the documentation, with the macro's hygiene.
    let local = |Parameter { name, .. }: &Parameter| {
        let mut name = name.clone();
        name.set_span(at(&name));
        name
    };
    let (cx, arguments) = (local(&method.parameters[0]), &method.parameters[1..]);
    let (names, types): (Vec<_>, Vec<_>) =
        arguments.iter().map(|argument| (local(argument), &argument.ty)).unzip();
    let puts = arguments.iter().zip(&names).map(|(Parameter { ty, encoding, .. }, name)| {
        let rule = encoding.rule(ty);
        quote_spanned!(at(ty)=> __netrole_arguments.put::<#ty, _>(#rule, &#name);)
    });
    let (otherwise, result_rule) =
        (use_otherwise(), method.result().into_iter().map(|ty| Encoding::default().rule(ty)));
    let route = quote! {
        (self, #cx.retype(), &const { __netrole::__private::Callee::of::<Self>(#ordinal) }, #(#result_rule,)* &|__netrole_arguments| { #(#puts)* })
    };
    let (private, here) =
        (private(), call_body(method, &quote!(self), &quote!((&mut #cx.aside())), &names));
    let (result, dispatch) = match method.result() {
        None if options.predicted.is_present() => (None, quote!(#private::predict #route;)),
        None => (None, quote!(if #private::send #route { let _ = #here; })),
        Some(result) => (
            Some(quote!(-> __netrole::Reply<#result>)),
            quote!(match #private::request #route {
                #private::Routed::Here => __netrole::Reply::ready(#here.ok_or(__netrole::ReplyError::NotSent)),
                #private::Routed::Away(reply) => reply,
            }),
        ),
    };
    let name = &sig.ident;
    quote! {
        #(#attributes)*
        // A build that is only a server, or only a client, calls half of its RPCs.
        #[allow(dead_code, clippy::too_many_arguments)]
        #vis fn #name(#receiver, #cx: &mut __netrole::Cx<'_, Self>, #(#names: #types),*) #result {
            #otherwise
            #dispatch
        }

        #body
    }
}

/// What the server runs in place of a move that is missing.
fn stand_in(options: &RpcOptions, arguments: &[Parameter]) -> TokenStream {
    let Some(missing) = &options.missing else { return quote!(::core::option::Option::None) };
    let puts = arguments.iter().map(|Parameter { ty, encoding, .. }| {
        let rule = encoding.rule(ty);
        quote_spanned!(at(ty)=> __netrole_arguments.put::<#ty, _>(#rule, &<#ty as ::core::default::Default>::default());)
    });
    let (private, otherwise) = (private(), use_otherwise());
    let defaults = match missing == "default" {
        true => {
            quote!(::core::option::Option::Some(|__netrole_arguments| { #otherwise #(#puts)* }))
        }
        false => quote!(::core::option::Option::None),
    };
    let wait = options.wait.as_ref();
    let wait = wait.map_or(quote!(#DEFAULT_WAIT_SECONDS), |wait| as_float(wait, quote!(f64)));
    quote!(::core::option::Option::Some(#private::StandIn::new(#wait, #defaults)))
}

pub fn row(method: &Method, options: &RpcOptions, ordinal: usize) -> TokenStream {
    let (private, arguments) = (private(), &method.parameters[1..]);
    let names: Vec<_> =
        (0..arguments.len()).map(|index| format_ident!("argument{index}")).collect();
    let takes = arguments.iter().map(|Parameter { ty, encoding, .. }| {
        let rule = encoding.rule(ty);
        quote_spanned!(at(ty)=> call.take::<#ty, _>(#rule)?)
    });
    let descriptions = arguments.iter().enumerate().map(|(index, Parameter { ty, encoding, .. })| {
        let (rule, assertions, comma) = (encoding.rule(ty), encoding.assertions(ty), if index == 0 { "" } else { ", " });
        quote_spanned!(at(ty)=> #assertions shape.push(#comma); <#ty as __netrole::Wire<_>>::describe(#rule, shape);)
    });
    let result_description = method.result().map(|ty| {
        let (rule, assertions) = (Encoding::default().rule(ty), Encoding::default().assertions(ty));
quote_spanned!(at(ty)=> #assertions shape.push(" -> "); <#ty as __netrole::Wire<_>>::describe(#rule, shape);)
    });
    let validation = options.validate.as_ref().map(|validator| {
        quote_spanned! {at(validator)=>
            if cx.authority().is_some_and(|mut cx| !Self::#validator(actor, &mut cx, #(&#names),*)) {
                call.reject();
                return ::core::result::Result::Ok(());
            }
        }
    });
    let body = call_body(method, &quote!(actor), &quote!(cx), &names);
    let (run, reply_timeout) = match method.result() {
        None => (quote!(let _ = #body;), quote!(::core::option::Option::None)),
        Some(ty) => {
            let rule = Encoding::default().rule(ty);
            let seconds = options
                .timeout
                .as_ref()
                .map_or(quote!(#DEFAULT_TIMEOUT_SECONDS), |value| as_float(value, quote!(f64)));
            let run = quote!(if let ::core::option::Option::Some(result) = #body { call.answer(#rule, &result); });
            (run, quote!(::core::option::Option::Some(__netrole::Settings::seconds(#seconds))))
        }
    };
    let target = match (options.server.is_present(), options.client.is_present()) {
        (true, _) => quote!(Server),
        (_, true) => quote!(Client),
        _ => quote!(Multicast),
    };
    let (name, cfgs) = (method.function.sig.ident.unraw().to_string(), method.cfgs());
    let (is_reliable, skips_owner) =
        (options.reliable.is_present(), options.skip_owner.is_present());
    let (is_predicted, is_forwarded) =
        (options.predicted.is_present(), options.forward.is_present());
    let (stand_in, since) = (stand_in(options, arguments), added_in(&options.since));
    let otherwise = use_otherwise();
    let needs_authority = method.context() == Some(Context::Authority);
    quote! {
        #(#cfgs)*
        #private::Rpc {
            ordinal: #ordinal,
            info: #private::RpcInfo {
                name: #name,
                target: #private::Target::#target,
                is_reliable: #is_reliable,
                is_predicted: #is_predicted,
                is_forwarded: #is_forwarded,
                stand_in: #stand_in,
                skips_owner: #skips_owner,
                needs_authority: #needs_authority,
                reply_timeout: #reply_timeout,
                since: #since,
                describe: |shape| { #otherwise shape.push("("); #(#descriptions)* shape.push(")"); #result_description },
            },
            run: |actor, cx, call| {
                #otherwise
                let (actor, cx) = (#private::typed_mut::<Self>(actor), &mut cx.retype::<Self>());
                #(let #names = #takes;)*
                call.finish()?;
                #validation
                #run
                ::core::result::Result::Ok(())
            },
        }
    }
}
