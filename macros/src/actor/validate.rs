//! Finds the options that make no sense, alone or together.

use darling::util::{Flag, Override};
use syn::Expr;

use super::parse::{Actor, ActorOptions, Condition, Field, FieldOptions};
use crate::evolution::check_since;
use crate::mistakes::Mistakes;

const MAX_FIELDS: usize = 128;

/// Each spelling of `remote_role`, and its `Role`.
pub const REMOTE_ROLES: [(&str, &str); 4] = [
    ("autonomous", "AutonomousProxy"),
    ("simulated", "SimulatedProxy"),
    ("dumb", "DumbProxy"),
    ("none", "None"),
];

pub fn actor(actor: &Actor, mistakes: &mut Mistakes) {
    let noun = if actor.is_component { "a component" } else { "an actor" };
    if !actor.input.generics.params.is_empty() {
        mistakes.add(
            &actor.input.generics,
            format!("{noun} cannot be generic, because its name identifies it on the wire"),
        );
    }
    settings(&actor.options, mistakes);
    check_since(&actor.options.since, mistakes);
    if actor.options.transient.is_present() {
        for field in &actor.persisted {
            mistakes.add(
                &field.member,
                "a `transient` actor is not saved; remove that or `#[persist]`",
            );
        }
        if let Some(migrate) = &actor.options.migrate {
            mistakes.add(migrate, "a `transient` actor is not loaded; remove that or `migrate`");
        }
    }
    for one in &actor.fields {
        field(one, mistakes);
        writer(&one.options, actor.options.lendable.is_present(), mistakes);
    }
    let may_be_predicted = |options: &FieldOptions| {
        [options.predict, options.state, options.flatten].iter().any(Flag::is_present)
    };
    if actor.options.predicted.is_some()
        && !actor.fields.iter().any(|field| may_be_predicted(&field.options))
    {
        mistakes.add(
            &actor.input.ident,
            "a `predicted` actor needs `#[replicate(predict)]` on each field that runs ahead",
        );
    }
    let mut at_most_one = |name: &str, flag: fn(&FieldOptions) -> Flag| {
        for extra in
            actor.fields.iter().map(|field| flag(&field.options)).filter(Flag::is_present).skip(1)
        {
            mistakes.add_at(extra.span(), format!("{noun} can have only one `{name}`"));
        }
    };
    at_most_one("location", |options| options.location);
    at_most_one("velocity", |options| options.velocity);
    at_most_one("rotation", |options| options.rotation);
    at_most_one("state", |options| options.state);
    if let Some(extra) = actor.fields.get(MAX_FIELDS) {
        let message = format!(
            "{noun} can have {MAX_FIELDS} replicated fields at most; group some in a `Wire` struct"
        );
        mistakes.add(&extra.member, message);
    }
}

fn settings(options: &ActorOptions, mistakes: &mut Mistakes) {
    mistakes.require_positive("priority", options.priority.as_ref());
    mistakes.require_positive("update_rate", options.update_rate.as_ref());
    mistakes.require_positive("cull_distance", options.cull_distance.as_ref());
    mistakes.require_positive("audible_radius", options.audible_radius.as_ref());
    mistakes.require_positive("lifespan", options.lifespan.as_ref());
    if let Some(Override::Explicit(when)) = &options.predicted {
        mistakes.require_one_of("occasion", when, &["on_touch"]);
    }
    if options.lendable.is_present() && options.temporary.is_present() {
        mistakes.add_at(
            options.lendable.span(),
            "a `temporary` actor is sent only once, so it cannot be lent",
        );
    }
    if let Some(role) = &options.remote_role {
        mistakes.require_one_of("role", role, &REMOTE_ROLES.map(|(name, _)| name));
    }
    if options.always_relevant.is_present() && options.owner_only.is_present() {
        mistakes.add_at(
            options.owner_only.span(),
            "an actor that is `always_relevant` goes to everybody; remove that or `owner_only`",
        );
    }
}

fn field(field: &Field, mistakes: &mut Mistakes) {
    let options = &field.options;
    check_since(&options.since, mistakes);
    let flags = [
        options.reset,
        options.location,
        options.velocity,
        options.rotation,
        options.state,
        options.predict,
        options.interpolate,
        options.rewind,
    ];
    let has_others = flags.iter().any(Flag::is_present)
        || [&options.notify, &options.from, &options.validate].iter().any(|name| name.is_some())
        || options.condition.is_some()
        || options.tolerance.is_some()
        || options.snap.is_some()
        || options.since.is_some()
        || options.transient.is_present()
        || !options.was.is_empty()
        || !field.encoding.is_plain();
    if options.flatten.is_present() && has_others {
        return mistakes.add_at(
            options.flatten.span(),
            "`flatten` stands alone; put options on the embedded struct's fields",
        );
    }
    if options.transient.is_present() && !options.was.is_empty() {
        mistakes.add_at(
            options.transient.span(),
            "a `transient` field is not loaded, under any name; remove that or `was`",
        );
    }
    if options.reset.is_present() && options.condition.is_none() {
        mistakes.add_at(
            options.reset.span(),
            "`reset` says what happens when a condition turns false; add `if = ..`",
        );
    }
    if let Some(Condition(expr @ Expr::Assign(_), _)) = &options.condition {
        mistakes.add(expr, "a condition compares with `==`; `=` would assign");
    }
    if options.location.is_present() && options.velocity.is_present() {
        mistakes
            .add_at(options.velocity.span(), "one field cannot be both `location` and `velocity`");
    }
    for (name, distance) in [("tolerance", &options.tolerance), ("snap", &options.snap)] {
        mistakes.require_positive(name, distance.as_ref());
        if let Some(distance) = distance
            .as_ref()
            .filter(|_| !options.location.is_present() || !options.interpolate.is_present())
        {
            mistakes.add(distance, format!("`{name}` is a distance for the field that has both `location` and `interpolate`"));
        }
    }
}

/// Checks the options that say who writes a field.
fn writer(options: &FieldOptions, is_lendable: bool, mistakes: &mut Mistakes) {
    if is_lendable {
        return lendable_writer(options, mistakes);
    }
    match (&options.from, &options.validate) {
        _ if options.flatten.is_present() => {}
        (Some(from), _) if from == "server" => mistakes.add(
            from,
            "the server writes each field anyway, unless the actor is `lendable`; remove this, or say `from = owner`",
        ),
        (Some(from), _) if from != "owner" => {
            mistakes.add(from, "the only source is `from = owner`")
        }
        (Some(_), _) if options.reset.is_present() => {
            mistakes.add_at(
                options.reset.span(),
                "`reset` would undo the owner's writes to a `from = owner` field",
            );
        }
        (Some(_), _) if options.predict.is_present() => {
            mistakes.add_at(
                options.predict.span(),
                "the owner decides a `from = owner` field, so there is nothing to `predict`",
            );
        }
        (None, Some(validate)) => {
            mistakes.add(validate, "`validate` checks what the owner writes; add `from = owner`")
        }
        _ => {}
    }
}

fn lendable_writer(options: &FieldOptions, mistakes: &mut Mistakes) {
    match (&options.from, &options.validate) {
        (Some(from), _) if from != "server" => mistakes.add(
            from,
            "the holder of a `lendable` actor writes every field but those with `from = server`",
        ),
        (Some(_), Some(validate)) => mistakes
            .add(validate, "`validate` checks what the holder writes; remove `from = server`"),
        (None, _) if options.reset.is_present() => mistakes.add_at(
            options.reset.span(),
            "`reset` would undo the holder's writes; add `from = server`",
        ),
        _ => {}
    }
}
