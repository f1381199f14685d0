//! Finds calls that pass a `Cx` to a method that needs an `Authority`.
//!
//! The compiler refuses them all, as mismatched types. Within one block, this can say why.

use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, Ident, PatIdent};

use super::parse::{Context, Method};
use crate::mistakes::Mistakes;

struct Search<'a> {
    cx: &'a Ident,
    guarded: &'a [Ident],
    found: Vec<&'a Ident>,
    /// The name has been given to something else, which may be an `Authority`.
    is_shadowed: bool,
}

impl<'a> Visit<'a> for Search<'a> {
    fn visit_expr_method_call(&mut self, call: &'a ExprMethodCall) {
        let is =
            |expr: &Expr, name: &str| matches!(expr, Expr::Path(path) if path.path.is_ident(name));
        if is(&call.receiver, "self")
            && self.guarded.contains(&call.method)
            && call.args.first().is_some_and(|first| is(first, &self.cx.to_string()))
        {
            self.found.push(&call.method);
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_pat_ident(&mut self, pattern: &'a PatIdent) {
        self.is_shadowed |= pattern.ident == *self.cx;
        visit::visit_pat_ident(self, pattern);
    }
}

/// Empties each body that has such a call, so that the compiler does not report it too.
pub fn find(methods: &mut [Method], mistakes: &mut Mistakes) {
    let takes = |method: &Method, context| {
        method.parameters.first().is_some_and(|first| first.context == Some(context))
    };
    // What `#[cfg]` removes may have a namesake, or be no mistake in this build.
    let guarded = methods.iter().filter(|method| {
        takes(method, Context::Authority) && !method.is_rpc && method.cfgs().next().is_none()
    });
    let guarded: Vec<_> = guarded.map(|method| method.function.sig.ident.clone()).collect();
    for method in methods.iter_mut().filter(|method| takes(method, Context::Cx)) {
        let cx = &method.parameters[0].name;
        let mut search = Search { cx, guarded: &guarded, found: Vec::new(), is_shadowed: false };
        search.visit_block(&method.function.block);
        if search.is_shadowed || search.found.is_empty() {
            continue;
        }
        for name in search.found {
            mistakes.add(name, format!(
                "`{name}` is for the server only, and this method may run on a client; take an `Authority` here too, \
                 or write `if let Some(mut {cx}) = {cx}.authority() {{ self.{name}(&mut {cx}) }}`"
            ));
        }
        method.function.block = syn::parse_quote!({ ::core::unreachable!() });
        method.function.attrs.push(syn::parse_quote!(#[allow(unused)]));
    }
}
