//! Saves a server's world, and makes a server of a save.

use std::io::{Read, Write};

use super::config::MAX_FIRST_TICK;
use super::resume::random_words;
use super::{Server, ServerConfig};
use crate::save::{Checkpoint, Omission, Reader, SaveError};
use crate::schema::AnyId;
use crate::world::Schema;
use crate::world::saves::{self, Header, Scope};

/// Tells one world's saves from another's, whose ids name other actors.
#[derive(Clone, Copy)]
pub(super) enum WorldIdentity {
    New(u64),
    Restored(u64),
}

impl WorldIdentity {
    pub(super) fn random() -> Self {
        Self::New(random_words().map_or(0, |[word, _]| word))
    }
}

fn open(schema: &Schema, reader: impl Read) -> Result<(Header, Reader), SaveError> {
    let ((header, items), current) = (Reader::open(reader)?, schema.own_version().0);
    if header.game != schema.game() {
        Err(SaveError::OtherGame(header.game))
    } else if header.version > current {
        Err(SaveError::LaterVersion { saved: header.version, current })
    } else {
        Ok((header, items))
    }
}

fn write(checkpoint: &Checkpoint, writer: impl Write) -> Result<Vec<Omission>, SaveError> {
    checkpoint.write(writer).map(|()| checkpoint.omissions().to_vec())
}

impl Server {
    /// A simulation writes the same saves each time.
    fn world_identity(&self) -> u64 {
        match self.identity {
            WorldIdentity::New(random) => self.sessions.seed.unwrap_or(random),
            WorldIdentity::Restored(stored) => stored,
        }
    }

    /// Writes the whole world, and returns what a save cannot hold. The tick waits for all of it, so a
    /// server that is being played on should take a [`Self::checkpoint`] instead. Either keeps its memory for the next.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// #[derive(Actor, Default)]
    /// struct Chest {
    ///     #[replicate]
    ///     is_open: bool,
    ///     #[persist]
    ///     gold: u32,
    /// }
    ///
    /// let schema = Schema::new("island").with::<Chest>();
    /// let mut server = Server::new(&schema, ServerConfig::default());
    /// let chest = server.spawn(Chest { is_open: true, gold: 30 });
    /// let mut file = Vec::new();
    /// server.save(&mut file)?;
    ///
    /// let server = Server::restore(&schema, ServerConfig::default(), &file[..])?;
    /// assert_eq!(server.get(chest).map(|chest| chest.gold), Some(30));
    /// # Ok::<(), netrole::save::SaveError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::checkpoint`] and [`Checkpoint::write`].
    #[doc(alias("persist", "SaveGame"))]
    pub fn save(&self, writer: impl Write) -> Result<Vec<Omission>, SaveError> {
        write(&self.checkpoint()?, writer)
    }

    /// Copies the whole world, for another thread to write. See [`save`](crate::save) for an example.
    ///
    /// The server keeps the copy's memory for the next one. The first has to get it from the system, and is
    /// slower, so take one once the world is built, before players join.
    ///
    /// # Errors
    ///
    /// If an actor takes over 64 MiB or nests too deeply, serde refuses a value, or a panic has broken the world.
    pub fn checkpoint(&self) -> Result<Checkpoint, SaveError> {
        let (identity, spare) = (self.world_identity(), self.spare.take());
        let image = saves::capture_world(&self.world, identity, self.connections, spare)?;
        Ok(Checkpoint::new(image, Some(&self.spare)))
    }

    /// A server with the world that [`Self::save`] wrote, under the same ids. Its time goes on from the save's,
    /// whatever `first_tick` says.
    ///
    /// Actors get `restore` in place of `begin_play`. That runs just before the first update, or before an earlier call
    /// that can run the game's methods, such as `spawn` or `with`. So insert resources first. Stored data for which
    /// this build has no place is reported by [`Self::drain_errors`].
    ///
    /// New ids skip those that the old server may have issued after the save. Restoring one save twice issues the
    /// same ones again, so save once before admitting players.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is cut, damaged or foreign, is from a later release or version, or has a value
    /// that no longer fits its field.
    pub fn restore(
        schema: &Schema,
        config: ServerConfig,
        reader: impl Read,
    ) -> Result<Self, SaveError> {
        let (header, mut items) = open(schema, reader)?;
        let Scope::World(own) = &header.scope else { return Err(SaveError::IsAnActor) };
        let tick =
            (u128::from(own.tick) * u128::from(config.tick_rate)).div_ceil(header.tick_rate.into());
        let tick = u64::try_from(tick).ok().filter(|tick| *tick <= 2 * MAX_FIRST_TICK);
        let first_tick = tick.ok_or(SaveError::Damaged("its tick is out of range"))?;
        let mut config = config;
        config.first_tick = first_tick;
        let mut server = Self::new(schema, config);
        saves::restore_world(&mut server.world, (&header, own), &mut items)?;
        (server.identity, server.connections) =
            (WorldIdentity::Restored(header.world), own.reserved_clients);
        Ok(server)
    }

    /// Writes one actor with all that it owns, for the game's own database. Returns what a save cannot hold.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// #[derive(Actor, Default)]
    /// struct Hero {
    ///     #[replicate]
    ///     level: u8,
    /// }
    ///
    /// let mut server = Server::new(&Schema::new("quest").with::<Hero>(), ServerConfig::default());
    /// let hero = server.spawn(Hero { level: 7 });
    /// let mut row = Vec::new();
    /// server.save_actor(hero, &mut row)?;
    /// server.destroy(hero)?;
    ///
    /// let loaded = server.load_actor(&row[..])?;
    /// let hero = server.downcast::<Hero>(loaded).and_then(|hero| server.get(hero));
    /// assert_eq!(hero.map(|hero| hero.level), Some(7));
    /// # Ok::<(), netrole::save::SaveError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::save`], and if the actor is not there, is `transient` or is not in the schema.
    pub fn save_actor(
        &self,
        id: impl Into<AnyId>,
        writer: impl Write,
    ) -> Result<Vec<Omission>, SaveError> {
        let image = saves::capture_actor(&self.world, self.world_identity(), id.into())?;
        write(&Checkpoint::new(image, None), writer)
    }

    /// Adds what [`Self::save_actor`] wrote, without an owner, and runs the `restore` methods.
    ///
    /// The actors get new ids, and their references to each other follow. A level actor keeps its key. References
    /// to other actors hold if this is the world that saved them, and otherwise name nothing. One to a level
    /// actor holds in any world that is in a level of the same name.
    ///
    /// # Errors
    ///
    /// As for [`Self::restore`], and if a level actor's key is taken. Nothing is added then.
    pub fn load_actor(&mut self, reader: impl Read) -> Result<AnyId, SaveError> {
        let (header, mut items) = open(self.world.schema(), reader)?;
        let Scope::Actor(own) = &header.scope else { return Err(SaveError::IsAWorld) };
        let is_own = header.world == self.world_identity();
        saves::restore_actor(&mut self.world, (&header, own), &mut items, is_own)
    }
}
