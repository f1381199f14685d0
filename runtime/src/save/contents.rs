//! Shows a save without its game.

use std::io::Read;

use super::{Reader, SaveError};
use crate::schema::AnyId;
use crate::wire::{Saved, Value, show_saved};
use crate::world::saves::{ActorItem, Header, Items, Scope, TimerItem};

/// All that a save has, one value for each item: the header, and then each timer, actor and account. Each has
/// the field `item`, which says what it is. This needs no game, and is what `netrole dump` prints.
///
/// ```
/// # use netrole::prelude::*;
/// let mut file = Vec::new();
/// Server::new(&Schema::new("island"), ServerConfig::default()).save(&mut file)?;
/// for item in netrole::save::contents(&file[..])? {
///     println!("{}", item?);
/// }
/// # Ok::<(), netrole::save::SaveError>(())
/// ```
///
/// # Errors
///
/// If it cannot be read, is some other file, is from a later release, is cut or is damaged. An item that makes
/// no sense is an error in its place, and the last.
pub fn contents<R: Read>(
    reader: R,
) -> Result<impl Iterator<Item = Result<Value, SaveError>> + use<R>, SaveError> {
    let (header, mut items) = Reader::open(reader)?;
    let (first, mut left) = (show_header(&header), [header.timers, header.actors, header.accounts]);
    let rest = std::iter::from_fn(move || {
        let section = left.iter().position(|count| *count > 0)?;
        left[section] -= 1;
        let show = [show_timer, show_actor, show_account][section];
        Some(items.next().and_then(|item| show(item, &header)).inspect_err(|_| left = [0; 3]))
    });
    Ok(std::iter::once(Ok(first)).chain(rest))
}

fn text(text: impl ToString) -> Value {
    Value::Text(text.to_string())
}

fn item<'a>(kind: &str, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let fields = fields.into_iter().chain([("item", text(kind))]);
    Value::Named(fields.map(|(name, value)| (name.to_owned(), value)).collect())
}

fn show(saved: &Saved, header: &Header) -> Value {
    show_saved(saved, &header.names, &|bits| AnyId::from_bits(bits).to_string())
}

fn show_header(header: &Header) -> Value {
    let mut fields = vec![
        ("game", text(&header.game)),
        ("version", Value::Unsigned(header.version.into())),
        ("tick_rate", Value::Unsigned(header.tick_rate.into())),
        ("actors", Value::Unsigned(header.actors)),
    ];
    if let Scope::World(world) = &header.scope {
        let destroyed = world.destroyed.iter().map(|key| Value::Unsigned((*key).into()));
        fields.extend([
            ("tick", Value::Unsigned(world.tick)),
            ("game_time", Value::float(world.game_time.as_secs_f64())),
            ("time_scale", Value::float(world.time_scale)),
            ("is_paused", Value::Bool(world.is_paused)),
            ("level", text(&world.level)),
            ("destroyed", Value::List(destroyed.collect())),
        ]);
    }
    item("header", fields)
}

fn show_timer(saved: Saved, header: &Header) -> Result<Value, SaveError> {
    let TimerItem { serial, ticks_left, actor, method } = TimerItem::read(saved)?;
    let mut fields = vec![("actor", text(actor)), ("ticks_left", Value::Unsigned(ticks_left))];
    let Some((name, arguments)) = method else { return Ok(item("lifespan", fields)) };
    fields.extend([
        ("timer", text(format_args!("timer {serial}"))),
        ("method", text(name)),
        ("arguments", show(&arguments, header)),
    ]);
    Ok(item("timer", fields))
}

fn show_actor(saved: Saved, header: &Header) -> Result<Value, SaveError> {
    let ActorItem { of_type, id, ties, values, .. } = ActorItem::read(saved, header)?;
    let fields = of_type.fields.iter().cloned().zip(values.iter().map(|value| show(value, header)));
    let fields = Value::Named(fields.collect());
    let (name, ties) = (text(&of_type.name), show(&ties, header));
    Ok(item("actor", [("type", name), ("actor", text(id)), ("ties", ties), ("fields", fields)]))
}

fn show_account(saved: Saved, header: &Header) -> Result<Value, SaveError> {
    let Value::Named(fields) = show(&saved, header) else {
        return Err(SaveError::Damaged("an account has the wrong form"));
    };
    Ok(item("account", fields.iter().map(|(name, value)| (name.as_str(), value.clone()))))
}
