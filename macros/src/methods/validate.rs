//! Finds the methods that cannot be what their attributes say.

use darling::util::Flag;
use proc_macro2::Span;
use syn::{ItemImpl, ReceiverKind, Safety, Type};

use super::parse::{Context, Hook, Method, RpcOptions};
use crate::evolution::check_since;
use crate::mistakes::Mistakes;
use crate::tokens::ungrouped;

const MAX_HOOKS: usize = 128;

/// Each event, its variant of `Event`, and whether it must or must not have a state. Timers have a table of their own.
pub const EVENTS: [(&str, &str, Option<bool>); 9] = [
    ("begin_play", "BeginPlay", Some(false)),
    ("tick", "Tick", None),
    ("end_play", "EndPlay", Some(false)),
    ("torn_off", "TornOff", Some(false)),
    ("owner_changed", "OwnerChanged", Some(false)),
    ("enter", "Enter", Some(true)),
    ("exit", "Exit", Some(true)),
    ("restore", "Restore", Some(false)),
    ("timer", "", Some(false)),
];

pub fn block(block: &ItemImpl, methods: &[Method], mistakes: &mut Mistakes) {
    if let Some((path, _)) = &block.trait_ {
        mistakes.add(path, "`#[methods]` goes on an actor's own `impl` block, not on a trait's");
    }
    if !block.generics.params.is_empty() {
        mistakes.add(
            &block.generics,
            "an actor cannot be generic, so its `#[methods]` block cannot be",
        );
    }
    if let Some(extra) = methods.iter().flat_map(|method| &method.hooks).nth(MAX_HOOKS) {
        mistakes
            .add(&extra.event, format!("an actor can have {MAX_HOOKS} `#[on]` methods at most"));
    }
    for method in methods {
        if let Some(span) =
            method.simulated.filter(|_| method.context() == Some(Context::Authority))
        {
            mistakes.add_at(
                span,
                "an `Authority` exists only on the server; a `#[simulated]` method takes a `Cx`",
            );
        }
        match (&method.rpc, method.hooks.first()) {
            (Some(_), Some(hook)) => {
                mistakes.add(&hook.event, "a method cannot be both an `#[rpc]` and an `#[on]`; write two, and call one from the other")
            }
            (Some((options, span)), None) => rpc(method, options, *span, mistakes),
            (None, Some(_)) => hooks(method, mistakes),
            (None, None) => {}
        }
    }
}

/// Checks what the runtime needs in order to call a method, and says whether it has a context.
fn callable(method: &Method, what: &str, mistakes: &mut Mistakes) -> bool {
    let signature = &method.function.sig;
    if let Some(keyword) = signature.asyncness {
        mistakes.add(keyword, format!("{what} runs within one tick, so it cannot be `async`; for later work use `cx.after`, and to wait for a result poll its `Reply`"));
    }
    if let Some(keyword) = signature.constness {
        mistakes.add(keyword, format!("{what} is called at run time; remove `const`"));
    }
    if let Safety::Unsafe(keyword) = signature.safety {
        mistakes.add(
            keyword,
            format!(
                "{what} is called by netrole, which cannot uphold its conditions; remove `unsafe`"
            ),
        );
    }
    if !signature.generics.params.is_empty() {
        mistakes
            .add(&signature.generics, format!("{what} cannot be generic; write concrete types"));
    }
    match signature.receiver() {
        Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {}
        Some(receiver) => {
            mistakes.add(receiver, format!("{what} borrows its actor; write `&mut self`"))
        }
        None => mistakes.add(
            &signature.ident,
            format!("{what} runs on an actor; start its parameters with `&mut self`"),
        ),
    }
    let wanted = "`cx: &mut Cx<Self>`, or `&mut Authority<Self>` on the server";
    match method.parameters.first() {
        Some(first) if first.context.is_some() => return true,
        Some(first) => mistakes.add(&first.ty, format!("{what} takes its context first: {wanted}")),
        None => {
            mistakes.add(&signature.ident, format!("{what} needs a context after `self`: {wanted}"))
        }
    }
    false
}

fn exactly_one(flags: &[Flag], span: Span, message: &str, mistakes: &mut Mistakes) -> bool {
    let present: Vec<_> = flags.iter().filter(|flag| flag.is_present()).collect();
    if present.len() != 1 {
        mistakes.add_at(present.get(1).map_or(span, |second| second.span()), message);
    }
    present.len() == 1
}

fn rpc(method: &Method, options: &RpcOptions, span: Span, mistakes: &mut Mistakes) {
    let targets = [options.server, options.client, options.multicast];
    let has_target = exactly_one(
        &targets,
        span,
        "an RPC needs exactly one of `server`, `client` and `multicast`",
        mistakes,
    );
    let deliveries = [options.reliable, options.unreliable, options.predicted];
    exactly_one(
        &deliveries,
        span,
        "an RPC needs exactly one of `reliable`, `unreliable` and `predicted`",
        mistakes,
    );
    if !callable(method, "an RPC", mistakes) || !has_target {
        return;
    }
    for argument in &method.parameters[1..] {
        if matches!(ungrouped(&argument.ty), Type::Reference(_) | Type::ImplTrait(_)) {
            mistakes.add(&argument.ty, "an RPC's argument is decoded at the other end, so it needs an owned, concrete type, such as `String` for `&str`");
        }
    }
    if options.predicted.is_present() {
        predicted(method, options, mistakes);
    }
    inputs(options, mistakes);
    check_since(&options.since, mistakes);
    if options.server.is_present() {
        if let Some(span) = method.simulated.filter(|_| method.context() == Some(Context::Cx)) {
            mistakes
                .add_at(span, "a server RPC runs on the server, so it cannot be `#[simulated]`; to run it on the owner too, write `predicted`");
        }
    } else {
        if method.context() == Some(Context::Authority) {
            mistakes.add(
                &method.parameters[0].ty,
                "this RPC runs on clients, so it takes a `Cx`; `cx.authority()` tells them apart",
            );
        }
        if let Some(validate) = &options.validate {
            mistakes.add(validate, "only a server RPC has a validator, since clients trust their server; remove `validate`");
        }
    }
    if options.skip_owner.is_present() && !options.multicast.is_present() {
        mistakes.add_at(
            options.skip_owner.span(),
            "only a multicast can skip the owner; remove `skip_owner`",
        );
    }
    mistakes.require_positive("timeout", options.timeout.as_ref());
    match (method.result(), &options.timeout) {
        (Some(result), _) if options.multicast.is_present() => {
            mistakes.add(result, "a multicast runs in many places, so it has no one result; return nothing, and have clients answer with a server RPC")
        }
        (None, Some(timeout)) => {
            mistakes.add(timeout, "`timeout` is for an RPC that returns a value; remove it")
        }
        _ => {}
    }
}

fn predicted(method: &Method, options: &RpcOptions, mistakes: &mut Mistakes) {
    if !options.server.is_present() {
        return mistakes.add_at(
            options.predicted.span(),
            "only a server RPC can be `predicted`; write `reliable` or `unreliable`",
        );
    }
    if method.context() == Some(Context::Authority) {
        mistakes.add(&method.parameters[0].ty, "a predicted RPC also runs on the owner, so it takes a `Cx`; `cx.authority()` tells them apart");
    }
    if !method.is_mutable() {
        mistakes.add(method.function.sig.receiver(), "a predicted RPC takes `&mut self`");
    }
    if let Some(result) = method.result() {
        mistakes.add(result, "a predicted RPC can run again after a correction, so it has no one result; write to a `predict` field instead");
    }
}

/// Checks the options that say what becomes of a move's arguments.
fn inputs(options: &RpcOptions, mistakes: &mut Mistakes) {
    let is_move = options.predicted.is_present();
    if options.forward.is_present() && !is_move {
        mistakes.add_at(options.forward.span(), "only a `predicted` RPC can be forwarded");
    } else if let Some(validate) =
        options.validate.as_ref().filter(|_| options.forward.is_present())
    {
        mistakes.add(validate, "a forwarded move reaches other clients before a validator could run; check its arguments in the body");
    }
    match (&options.missing, &options.wait) {
        (Some(missing), _) if !is_move => {
            mistakes.add(missing, "only a `predicted` RPC is expected in every tick; remove `missing`")
        }
        (Some(missing), _) => mistakes.require_one_of("stand-in", missing, &["repeat", "default"]),
        (None, Some(wait)) => {
            mistakes.add(wait, "`wait` is how long a move may be missing; add `missing = repeat` or `missing = default`")
        }
        (None, None) => {}
    }
}

fn hooks(method: &Method, mistakes: &mut Mistakes) {
    for Hook { event, state, .. } in &method.hooks {
        match (EVENTS.iter().find(|(name, ..)| event == name), state) {
            (None, _) => mistakes.require_one_of("event", event, &EVENTS.map(|(name, ..)| name)),
            (Some((.., Some(true))), None) => {
                mistakes.add(event, format!("say which state, as in `{event}(State::Idle)`"))
            }
            (Some((.., Some(false))), Some(state)) => {
                mistakes.add(state, "only `enter`, `exit` and `tick` take a state")
            }
            _ => {}
        }
    }
    if callable(method, "an `#[on]` method", mistakes) {
        let takes_arguments = method.hooks.iter().all(Hook::is_timer);
        if let Some(extra) = method.parameters.get(1).filter(|_| !takes_arguments) {
            mistakes.add(
                &extra.ty,
                "an `#[on]` method takes only `self` and a context; the length of a tick is `cx.dt()`",
            );
        }
        for argument in method.parameters[1..].iter().filter(|_| takes_arguments) {
            if matches!(ungrouped(&argument.ty), Type::Reference(_) | Type::ImplTrait(_)) {
                mistakes.add(&argument.ty, "a timer's argument is kept and saved, so it needs an owned, concrete type, such as `String` for `&str`");
            }
        }
    }
    if let Some(result) = method.result() {
        mistakes.add(result, "nobody reads the result of an `#[on]` method; remove it");
    }
}
