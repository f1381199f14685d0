//! Writes the `impl` block, with the table through which the runtime calls into it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{ImplItem, ItemImpl, Stmt};

use super::parse::{Context, Hook, Method};
use super::validate::EVENTS;
use super::{router, timer};
use crate::tokens::{at, private};

pub fn block(block: &ItemImpl, methods: &[Method]) -> TokenStream {
    let numbered = || methods.iter().enumerate();
    let functions = numbered().map(|(ordinal, method)| match &method.rpc {
        Some((options, _)) => router::functions(method, options, ordinal),
        None => gated(method),
    });
    let rpcs = numbered().filter_map(|(ordinal, method)| {
        Some(router::row(method, &method.rpc.as_ref()?.0, ordinal))
    });
    let hooks = methods.iter().flat_map(|method| {
        method.hooks.iter().filter(|hook| !hook.is_timer()).map(move |hook| hook_row(method, hook))
    });
    let (starters, timers): (Vec<_>, Vec<_>) =
        methods.iter().filter_map(timer::starter_and_row).unzip();
    let (private, actor, mut block) = (private(), &block.self_ty, block.clone());
    block.items.push(ImplItem::Verbatim(quote! {
        #(#functions)*
        #(#starters)*

        #[doc(hidden)]
        pub const __NETROLE_METHODS: #private::Methods = #private::Methods { rpcs: &[#(#rpcs),*], hooks: &[#(#hooks),*], timers: &[#(#timers),*] };
    }));
    let cfgs = block.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let is_actor = quote_spanned!(at(actor)=> const _: &str = <#actor as __netrole::Actor>::NAME;);
    quote!(#block #(#cfgs)* #is_actor)
}

/// Makes a method that takes a `Cx` return at once where it does not belong.
fn gated(method: &Method) -> TokenStream {
    let mut function = method.function.clone();
    let context = method.parameters.iter().find(|parameter| parameter.context.is_some());
    if let Some(cx) =
        context.filter(|cx| cx.context == Some(Context::Cx) && method.simulated.is_none())
    {
        let (cx, name) = (&cx.name, function.sig.ident.unraw().to_string());
        let result =
            method.result().map(|ty| quote_spanned!(at(ty)=> __netrole::__private::skipped()));
        let gate = syn::Expr::Verbatim(quote!(if !#cx.admits(#name) { return #result; }));
        function.block.stmts.insert(0, Stmt::Expr(gate, None));
    }
    function.into_token_stream()
}

fn hook_row(method: &Method, hook: &Hook) -> TokenStream {
    let (private, ident, cfgs) = (private(), &method.function.sig.ident, method.cfgs());
    let name = ident.unraw().to_string();
    let event = EVENTS
        .iter()
        .find(|(name, ..)| hook.event == name)
        .map(|(_, variant, _)| format_ident!("{variant}"));
    let (is_simulated, needs_authority) =
        (method.simulated.is_some(), method.context() == Some(Context::Authority));
    let call = match needs_authority {
        true => {
            quote_spanned!(at(ident)=> if let ::core::option::Option::Some(mut cx) = cx.authority() { Self::#ident(actor, &mut cx) })
        }
        false => quote_spanned!(at(ident)=> Self::#ident(actor, cx)),
    };
    let state = hook.state.as_ref().map_or(quote!(::core::option::Option::None), |pattern| {
        quote!(::core::option::Option::Some(|actor| {
            use #private::Fallback as _;
            ::core::matches!(*#private::typed::<Self>(actor).__netrole_state(), #pattern)
        }))
    });
    quote! {
        #(#cfgs)*
        #private::Hook {
            info: #private::HookInfo {
                name: #name,
                event: #private::Event::#event,
                is_simulated: #is_simulated,
                needs_authority: #needs_authority,
            },
            state: #state,
            run: |actor, cx| {
                let actor = #private::typed_mut::<Self>(actor);
                let cx = &mut cx.retype::<Self>().admitting(#name);
                #call
            },
        }
    }
}
