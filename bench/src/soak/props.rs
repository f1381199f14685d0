//! The purses, parcels, pucks and crates of a game, and who is to have them. They are always
//! relevant but for overrides, since the units cover the other rules.

use std::collections::{BTreeMap, BTreeSet};

use netrole::prelude::*;

use super::actors::{Crate, Deals, HasRink, Parcel, Puck, Purse};
use super::edits::{Cast, agree};
use super::saves;
use super::script::{Handling, NAMES, PLACED_PROP, PROPS_OF_A_SORT, Prop, Sort};

#[derive(Default)]
pub struct Props {
    living: BTreeMap<Prop, AnyId>,
    hidden: BTreeSet<(AnyId, ClientId)>,
    /// Those that have been hidden from a client, or unloaded by it, at any time since the last rest.
    unsteady: BTreeSet<(AnyId, ClientId)>,
}

fn key(sort: Sort) -> u32 {
    u32::from(NAMES) + sort as u32
}

fn place(client: &mut Client, sort: Sort) {
    let parcel = Parcel { is_placed: true, ..Parcel::default() };
    let outcome = match sort {
        Sort::Purse => client.place(key(sort), Purse::loaded()).map(drop),
        Sort::Parcel => client.place(key(sort), parcel).map(drop),
        Sort::Puck => client.place(key(sort), Puck::default()).map(drop),
        Sort::Crate => client.place(key(sort), Crate::default()).map(drop),
    };
    outcome.unwrap();
}

/// Places the level's own on a client.
pub fn load(client: &mut Client) {
    place(client, Sort::Purse);
    place(client, Sort::Parcel);
    if client.resource::<HasRink>().is_some() {
        place(client, Sort::Puck);
        place(client, Sort::Crate);
    }
}

/// A level has each of its own only once.
fn create<A: Actor>(server: &mut Server, Prop(sort, index): Prop, actor: A) -> Option<AnyId> {
    match index {
        PLACED_PROP => server.place(key(sort), actor).ok().map(Id::any),
        _ => Some(server.spawn(actor).any()),
    }
}

impl Props {
    pub fn id(&self, prop: Prop) -> Option<AnyId> {
        self.living.get(&prop).copied()
    }

    /// Each with its index.
    pub fn of_sort(&self, sort: Sort) -> impl Iterator<Item = (u8, AnyId)> {
        (0..PROPS_OF_A_SORT).filter_map(move |index| Some((index, self.id(Prop(sort, index))?)))
    }

    pub fn is_shown(&self, id: AnyId, client: ClientId) -> bool {
        !self.hidden.contains(&(id, client))
    }

    pub fn is_steady(&self, id: AnyId, client: ClientId) -> bool {
        !self.unsteady.contains(&(id, client))
    }

    pub fn create(&mut self, server: &mut Server, prop: Prop) -> Option<()> {
        let id = match prop.0 {
            _ if self.living.contains_key(&prop) => None,
            Sort::Purse => create(server, prop, Purse::new(self.deals_with(server, prop.1))),
            Sort::Parcel => create(server, prop, Parcel::default()),
            Sort::Puck => create(server, prop, Puck::default()),
            Sort::Crate => create(server, prop, Crate::default()),
        };
        self.living.insert(prop, id?);
        Some(())
    }

    /// A new purse agrees with what the others have of the last one in its place.
    fn deals_with(&self, server: &Server, index: u8) -> Deals {
        let mut deals = Deals::default();
        for (other, id) in self.of_sort(Sort::Purse) {
            let purse: &Purse = server.get(server.downcast(id).unwrap()).unwrap();
            deals[usize::from(other)] = purse.last_deal(index)[0];
        }
        deals
    }

    pub fn destroy(&mut self, server: &mut Server, prop: Prop) -> Option<()> {
        server.destroy(self.living.remove(&prop)?).unwrap();
        Some(())
    }

    /// `clients` are those that the server has.
    pub fn handle(
        &mut self,
        server: &mut Server,
        (cast, clients): (&Cast, &[ClientId]),
        prop: Prop,
        handling: Handling,
    ) -> Option<()> {
        let id = self.id(prop)?;
        match handling {
            Handling::Destroy => self.destroy(server, prop)?,
            Handling::Hide(index, is_hidden) => {
                let client = cast.client(index)?;
                let outcome = server.override_relevancy(client, id, is_hidden.then_some(false));
                if agree(outcome, clients.contains(&client)) && is_hidden {
                    self.hidden.insert((id, client));
                    self.unsteady.insert((id, client));
                } else {
                    self.hidden.remove(&(id, client));
                }
            }
            Handling::UpdateRate(rate) => {
                server.configure(id, |settings| settings.update_rate = rate).unwrap()
            }
            // Nothing would flush the other sorts.
            Handling::Dormant(is_dormant) => {
                let is_dormant = is_dormant && prop.0 == Sort::Purse;
                server.configure(id, |settings| settings.dormant = is_dormant).unwrap()
            }
            Handling::Attach(name) => _ = server.attach(id, cast.unit(name)?),
            Handling::Stash if prop.0 == Sort::Purse && prop.1 != PLACED_PROP => {
                let deals = |server: &Server, id| {
                    server.get::<Purse>(server.downcast(id)?).map(Purse::deals)
                };
                let (before, loaded) = (deals(server, id), saves::stash(server, id));
                assert_eq!(deals(server, loaded), before, "the deals of a purse that was loaded");
                self.living.insert(prop, loaded);
            }
            Handling::Stash => {}
            Handling::Bolt(is_bolted) => {
                if let Some(puck) = server.downcast::<Puck>(id) {
                    server.get_mut(puck)?.is_bolted = is_bolted;
                } else {
                    server.get_mut(server.downcast::<Crate>(id)?)?.is_bolted = is_bolted;
                }
            }
        }
        Some(())
    }

    /// Has a client unload the level's own, and place it again.
    pub fn reload(&mut self, client: &mut Client, sort: Sort) -> Option<()> {
        let (id, me) = (self.id(Prop(sort, PLACED_PROP))?, client.id()?);
        let is_here = client.contains(id);
        agree(client.unload(id), is_here).then(|| place(client, sort))?;
        self.unsteady.insert((id, me));
        Some(())
    }

    pub fn change_level(&mut self) {
        self.living.retain(|Prop(_, index), _| *index != PLACED_PROP);
    }

    pub fn check_at_rest(&self, client: &Client) {
        let me = client.id().unwrap();
        for (Prop(_, index), id) in &self.living {
            let is_expected = self.is_shown(*id, me) || *index == PLACED_PROP;
            assert_eq!(client.contains(*id), is_expected, "{id} on {me}");
        }
    }

    pub fn note_rest(&mut self) {
        self.unsteady.clone_from(&self.hidden);
    }
}
