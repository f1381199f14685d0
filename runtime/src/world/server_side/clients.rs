//! What a server's world does with its clients and their moves.

use super::SightTest;
use super::accounts::Kept;
use crate::interest::{ClientIndex, Member, Relation, Rules, Slot};
use crate::replication::{Move, Outgoing};
use crate::schema::{AnyId, ClientId};
use crate::world::{Error, Owner, World};

/// Changes a client's groups or viewers.
pub(crate) fn edit_member(
    world: &mut World,
    client: ClientId,
    edit: impl FnOnce(&mut Member),
) -> Result<(), Error> {
    world.server.members.edit(world.index_of(client)?, edit);
    Ok(())
}

pub(crate) fn kick(world: &mut World, client: ClientId, message: String) -> Result<(), Error> {
    world.panics.check()?;
    world.index_of(client)?;
    world.server.kicked.push((client, message));
    Ok(())
}

pub(crate) fn set_sight_test(world: &mut World, test: SightTest) {
    world.server.sight_test = Some(test);
    for slot in world.live_slots().collect::<Vec<_>>() {
        world.review(slot);
    }
}

/// Notes that a client's moves up to `serial` have been taken from its queue.
pub(crate) fn note_move_taken(world: &mut World, index: ClientIndex, serial: u64) {
    world.server.members.note_move(index, serial);
}

/// Has the actor's next update tell its owner of a move. The owner must hear even of one that
/// does not run, in order to take it back.
pub(crate) fn acknowledge_move(world: &mut World, slot: Slot, made: &Move) {
    world.actors[slot].last_move = made.serial;
    world.actors[slot].is_on_timeline = made.due.is_some();
    world.mark(slot);
    if world.actors[slot].settings.dormant {
        world.flush(slot);
    }
}

/// Has the next send confirm or refuse each actor that a client predicted a move to spawn.
pub(crate) fn answer_predicted_spawns(world: &mut World, by: ClientId, made: &Move, has_run: bool) {
    let Move { serial, spawns, .. } = *made;
    if spawns > 0 {
        world.outgoing.push(Outgoing::Predicted { by, serial, spawns, has_run });
    }
}

/// Gives a client an account, with what waits for that, and returns those actors.
pub(crate) fn set_account(
    world: &mut World,
    client: ClientId,
    key: &str,
) -> Result<Vec<AnyId>, Error> {
    world.panics.check()?;
    let index = world.index_of(client)?;
    world.batch(|world| {
        if let Some(other) = world.server.accounts.client_of(key).filter(|other| *other != client) {
            leave_account(world, other);
            kick(world, other, "the account has logged in elsewhere".to_owned())?;
        }
        let Kept { actors, mut groups, viewers } = world.server.accounts.log_in(client, key.into());
        let mut actors = Vec::from_iter(actors);
        actors.retain(|id| world.set_owner(*id, Some(Owner::Client(client))).is_ok());
        world.server.members.edit(index, |member| {
            groups.retain(|group| !member.groups.contains(group));
            member.groups.extend(groups);
            if member.viewers.is_empty() {
                member.viewers = viewers;
            }
        });
        Ok(actors)
    })
}

/// Takes back what a client holds. If it has an account, what it owns is left to wait for that.
fn leave_account(world: &mut World, client: ClientId) {
    world.take_back_all(client);
    let (Ok(index), Some(key)) = (world.index_of(client), world.server.accounts.log_out(client))
    else {
        return;
    };
    let owned: Vec<_> = world.relations.of(Relation::OwnedByClient(client)).collect();
    for slot in &owned {
        world.assign_owner(*slot, None);
    }
    let Member { groups, viewers, .. } = &world.server.members[index];
    let actors = owned.iter().map(|slot| world.actors[*slot].id).collect();
    let kept = Kept { actors, groups: groups.clone(), viewers: viewers.clone() };
    world.server.accounts.keep(key, kept);
}

/// Destroys what a departing client still owns, unless it has an account, and forgets the client.
pub(crate) fn dismiss(world: &mut World, client: ClientId) {
    world.batch(|world| {
        leave_account(world, client);
        // An engine despawns its own entities, once the game has had its say.
        for slot in world
            .owned_by(client)
            .into_iter()
            .filter(|slot| !world.is_entity(*slot))
            .collect::<Vec<_>>()
        {
            world.doom(slot);
        }
    });
    // `end_play` may have given it more.
    for slot in world.relations.of(Relation::OwnedByClient(client)).collect::<Vec<_>>() {
        world.assign_owner(slot, None);
    }
    for slot in world.relations.of(Relation::OverriddenFor(client)).collect::<Vec<_>>() {
        world.set_override(slot, client, None);
    }
    for slot in world.relations.of(Relation::SubscribedBy(client)).collect::<Vec<_>>() {
        world.link_subscriber(slot, client, false);
    }
    world.server.members.remove(client);
    world.entities.forget_client(client);
    world.replies.fail_all_from(Some(client));
}
