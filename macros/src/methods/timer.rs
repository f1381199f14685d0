//! Turns an `#[on(timer)]` into a method that starts it, and a row for the runtime's table.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::parse::{Context, Method};
use crate::evolution::saved_names;
use crate::tokens::{at, private};

/// `None` for a method that is no timer.
pub fn starter_and_row(method: &Method) -> Option<(TokenStream, TokenStream)> {
    let (private, hook, ident) = (private(), method.timer()?, &method.function.sig.ident);
    let name = ident.unraw().to_string();
    let types: Vec<_> = method.parameters[1..].iter().map(|argument| &argument.ty).collect();
    let values: Vec<_> = (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let (context, call) = match method.context()? {
        Context::Cx => (quote!(Cx), quote!(Self::#ident(actor, cx, #(#values),*))),
        Context::Authority => (
            quote!(Authority),
            quote!(if let ::core::option::Option::Some(mut cx) = cx.authority() { Self::#ident(actor, &mut cx, #(#values),*) }),
        ),
    };
    let (starter, vis) = (format_ident!("{name}_after", span = at(ident)), &method.function.vis);
    let doc =
        format!("Runs `{name}` at the start of the first tick that is at least `delay` away.");
    let cfgs: Vec<_> = method.cfgs().collect();
    let starter = quote! {
        #(#cfgs)*
        #[doc = #doc]
        #[allow(dead_code, clippy::too_many_arguments)]
        #vis fn #starter(
            &self,
            cx: &mut __netrole::#context<'_, Self>,
            delay: ::core::time::Duration,
            #(#values: #types),*
        ) -> __netrole::Timer {
            #private::start_timer(self, cx.retype(), #name, delay, ::std::boxed::Box::new((#(#values,)*)))
        }
    };
    let names = saved_names(&name, &hook.was);
    let row = quote! {
        #(#cfgs)*
        #private::TimerMethod::new::<(#(#types,)*)>(#names, |actor, cx, arguments| {
            let actor = #private::typed_mut::<Self>(actor);
            let cx = &mut cx.retype::<Self>().admitting(#name);
            if let ::core::result::Result::Ok(arguments) = arguments.downcast::<(#(#types,)*)>() {
                let (#(#values,)*) = *arguments;
                #call
            }
        })
    };
    Some((starter, row))
}
