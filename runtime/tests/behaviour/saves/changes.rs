//! Saves of an older build, and what the schemas foretell of them.

use std::collections::BTreeMap;
use std::time::Duration;

use netrole::Error;
use netrole::insight::ExportedSchema;
use netrole::prelude::*;
use netrole::save::{Mismatch, SaveError, Stored};

use super::saved;

mod old {
    use super::*;

    #[derive(Wire, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Tool {
        #[default]
        Hand,
        Axe {
            edge: u8,
            rust: u8,
        },
        Pick(u8),
    }

    #[derive(Default, serde::Serialize, serde::Deserialize)]
    pub struct Notes {
        pub text: String,
        pub ink: u8,
    }

    #[derive(Actor, Default)]
    pub struct Man {
        #[replicate]
        pub hp: u8,
        #[replicate(quantize(step = 1.0))]
        pub speed: f32,
        #[replicate]
        pub tools: BTreeMap<Tool, [u8; 2]>,
        #[replicate]
        pub luck: u8,
        #[persist(serde)]
        pub notes: Notes,
    }

    #[methods]
    impl Man {
        #[on(begin_play)]
        fn start(&mut self, cx: &mut Cx<Self>) {
            self.rest_after(cx, Duration::from_secs(1), 5);
            self.yawn_after(cx, Duration::from_secs(1));
        }

        #[on(timer)]
        fn rest(&mut self, _: &mut Cx<Self>, _amount: u8) {}

        #[on(timer)]
        fn yawn(&mut self, _: &mut Cx<Self>) {}
    }

    #[derive(Actor, Default)]
    pub struct Ghost;

    #[derive(Actor, Default)]
    pub struct Wall {
        #[replicate]
        pub strength: i32,
    }

    pub fn schema() -> Schema {
        Schema::new("game").with::<Man>().with::<Ghost>().with::<Wall>()
    }

    pub fn save(strength: i32) -> Vec<u8> {
        let mut server = Server::new(&schema(), ServerConfig::default());
        let tools = [(Tool::Axe { edge: 4, rust: 1 }, [1, 2]), (Tool::Pick(6), [3, 4])].into();
        let notes = Notes { text: "hello".to_owned(), ink: 1 };
        server.spawn(Man { hp: 200, speed: 1.25, tools, luck: 9, notes });
        server.spawn(Wall { strength });
        server.spawn(Ghost);
        server.spawn(Ghost);
        saved(&server)
    }
}

#[derive(Wire, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Implement {
    Spade,
    #[wire(was = "Pick")]
    Pickaxe(u16, bool),
    Axe {
        #[wire(fallback = 100)]
        durability: u8,
        #[wire(was = "edge")]
        sharpness: Option<u8>,
    },
    Hand,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Notes {
    text: String,
}

#[derive(Actor)]
#[actor(was = "Fellow", was = "Man")]
struct Pawn {
    #[replicate]
    tools: BTreeMap<Implement, Vec<u16>>,
    #[replicate]
    hunger: u8,
    #[persist]
    speed: f64,
    #[replicate(was = "hp")]
    health: i16,
    #[persist(serde)]
    notes: Notes,
}

impl Default for Pawn {
    fn default() -> Self {
        Self { tools: BTreeMap::new(), hunger: 50, speed: 0.0, health: 0, notes: Notes::default() }
    }
}

#[methods]
impl Pawn {
    #[on(timer, was = "rest")]
    fn heal(&mut self, _: &mut Cx<Self>, amount: i16) {
        self.health += amount;
    }
}

#[derive(Actor, Default)]
struct Wall {
    #[replicate]
    strength: u8,
}

#[derive(Actor, Default)]
#[actor(was = "Wall", migrate = upgrade)]
struct Fence {
    #[replicate]
    strength: u8,
    #[replicate]
    version: u32,
}

impl Fence {
    fn upgrade(&mut self, stored: &mut Stored) -> Result<(), Mismatch> {
        self.version = stored.version();
        match stored.take::<i32>("strength")? {
            Some(..0) => return Err(Mismatch::new("it has fallen")),
            Some(strength) => self.strength = (strength / 10).min(255) as u8,
            None => {}
        }
        Ok(())
    }
}

fn patched<W: Actor>() -> Schema {
    Schema::new("game").version(2).with::<Pawn>().with::<W>()
}

fn restore(schema: &Schema, file: &[u8]) -> Result<Server, SaveError> {
    Server::restore(schema, ServerConfig::default(), file)
}

#[test]
fn what_was_added_renamed_reordered_or_widened_loads_and_what_was_removed_is_reported() {
    let mut server = restore(&patched::<Wall>(), &old::save(7)).unwrap();
    let dropped = server.drain_errors().map(|error| match error {
        Error::Dropped { name, count, .. } => format!("{count} {name}"),
        other => panic!("{other}"),
    });
    let expected =
        ["2 Ghost", "1 Implement::Axe.rust", "1 Notes.ink", "1 Pawn.luck", "1 Pawn::yawn"];
    assert_eq!(dropped.collect::<Vec<_>>(), expected);
    server.update(Duration::from_secs(1));
    let (_, pawn) = server.iter::<Pawn>().next().unwrap();
    assert_eq!((pawn.health, pawn.hunger, pawn.speed, &*pawn.notes.text), (205, 50, 1.25, "hello"));
    let axe = Implement::Axe { durability: 100, sharpness: Some(4) };
    assert_eq!(pawn.tools, [(axe, vec![1, 2]), (Implement::Pickaxe(6, false), vec![3, 4])].into());
}

#[test]
fn a_value_that_no_longer_fits_is_refused_by_name_unless_a_hook_takes_it() {
    let message =
        |schema, strength| restore(&schema, &old::save(strength)).unwrap_err().to_string();
    assert_eq!(
        message(patched::<Wall>(), 900),
        "`Wall.strength` of actor #2 cannot be loaded: 900 was stored, which is no `u8`"
    );
    assert_eq!(
        message(patched::<Fence>(), -1),
        "`Fence` of actor #2 cannot be loaded: it has fallen"
    );
    let server = restore(&patched::<Fence>(), &old::save(900)).unwrap();
    let (_, fence) = server.iter::<Fence>().next().unwrap();
    assert_eq!((fence.strength, fence.version), (90, 1));
}

#[test]
fn an_actor_that_does_not_fit_adds_nothing_of_what_it_owns() {
    let (mut server, mut row) = (Server::new(&old::schema(), ServerConfig::default()), Vec::new());
    let (man, wall) =
        (server.spawn(old::Man::default()), server.spawn(old::Wall { strength: 900 }));
    server.set_owner(wall, man).unwrap();
    server.save_actor(man, &mut row).unwrap();
    let mut server = Server::new(&patched::<Wall>(), ServerConfig::default());
    assert!(matches!(server.load_actor(&row[..]), Err(SaveError::Unfit { .. })));
    assert_eq!((server.totals().actors, server.drain_errors().count()), (0, 0));
}

#[test]
fn the_exported_schemas_foretell_the_same() {
    let exported = |schema: Schema| schema.export().to_string().parse::<ExportedSchema>().unwrap();
    let risks = |old, new| format!("{:?}", exported(old).save_risks(&exported(new)));
    let dropped = r#"Dropped("Ghost"), Dropped("Implement::Axe.rust"), Dropped("Pawn.luck"), Dropped("Pawn::yawn")"#;
    assert_eq!(
        risks(old::schema(), patched::<Wall>()),
        format!(r#"[{dropped}, Unfit("Wall.strength")]"#)
    );
    assert_eq!(
        risks(old::schema(), patched::<Fence>()),
        format!(r#"[{dropped}, LeftToMigrate("Fence.strength")]"#)
    );
    assert_eq!(risks(patched::<Wall>(), old::schema()), "[Refused]");
    assert_eq!(risks(super::game::schema(), super::game::schema()), "[]");
}

#[test]
fn types_of_one_name_are_told_apart_by_their_modules() {
    let schema = Schema::new("game").with::<Wall>().with::<old::Wall>();
    let mut server = Server::new(&schema, ServerConfig::default());
    let (new, old) = (server.spawn(Wall { strength: 1 }), server.spawn(old::Wall { strength: 2 }));
    let server = restore(&schema, &saved(&server)).unwrap();
    assert_eq!((server.get(new).unwrap().strength, server.get(old).unwrap().strength), (1, 2));
    let fewer = Schema::new("game").with::<old::Wall>();
    assert!(restore(&fewer, &saved(&server)).is_err());
    assert!(schema.export().save_risks(&fewer.export()).iter().any(|risk| risk.is_harmful()));
}

#[test]
fn a_former_name_never_takes_the_value_of_another_member() {
    #[derive(Wire, Debug, Default, PartialEq)]
    struct Pair(u8, #[wire(was = "second")] u8);
    #[derive(Wire, Default)]
    struct Named {
        second: u8,
    }
    #[derive(Wire, Debug, Default, PartialEq)]
    struct Reused {
        #[wire(was = "second")]
        first: u8,
        second: u8,
    }
    #[derive(Actor, Default)]
    struct Old {
        #[persist]
        values: (Pair, Named, Named),
    }
    #[derive(Actor, Default)]
    #[actor(was = "Old")]
    struct New {
        #[persist]
        values: (Pair, Pair, Reused),
    }

    let mut server = Server::new(&Schema::new("game").with::<Old>(), ServerConfig::default());
    server.spawn(Old { values: (Pair(1, 2), Named { second: 3 }, Named { second: 4 }) });
    let server = restore(&Schema::new("game").with::<New>(), &saved(&server)).unwrap();
    let (_, new) = server.iter::<New>().next().unwrap();
    assert_eq!(new.values, (Pair(1, 2), Pair(0, 3), Reused { first: 0, second: 4 }));
}

#[test]
fn a_patch_can_give_a_type_a_lifespan_and_its_restore_runs_before_any_call() {
    mod patched {
        use super::*;

        #[derive(Actor, Default)]
        #[actor(lifespan = 1)]
        pub struct Crumb(pub bool);

        #[methods]
        impl Crumb {
            #[on(restore)]
            fn wake(&mut self, _: &mut Cx<Self>) {
                self.0 = true;
            }
        }
    }
    #[derive(Actor, Default)]
    struct Crumb;

    let mut old = Server::new(&Schema::new("crumbs").with::<Crumb>(), ServerConfig::default());
    old.spawn(Crumb);
    let schema = Schema::new("crumbs").with::<patched::Crumb>();
    let mut new = Server::restore(&schema, ServerConfig::default(), &saved(&old)[..]).unwrap();
    let (id, _) = new.iter::<patched::Crumb>().next().unwrap();
    assert!(new.with(id, |crumb, _| crumb.0).unwrap());
    new.update(Duration::from_millis(900));
    assert!(new.contains(id));
    new.update(Duration::from_millis(200));
    assert!(!new.contains(id));
}

#[test]
fn two_types_that_become_one_both_load_as_foretold() {
    #[derive(Actor, Default)]
    #[actor(was = "Ghost", was = "Wall", migrate = upgrade)]
    struct Ruin {
        #[replicate]
        strength: i32,
        is_haunted: bool,
    }
    impl Ruin {
        fn upgrade(&mut self, stored: &mut Stored) -> Result<(), Mismatch> {
            self.is_haunted = stored.type_name() == "Ghost";
            Ok(())
        }
    }
    let old = Schema::new("game").with::<old::Ghost>().with::<old::Wall>();
    let new = Schema::new("game").with::<Ruin>();
    let mut server = Server::new(&old, ServerConfig::default());
    server.spawn(old::Ghost);
    server.spawn(old::Wall { strength: 2 });
    let mut server = restore(&new, &saved(&server)).unwrap();
    let ruins = server.iter::<Ruin>().map(|(_, ruin)| (ruin.strength, ruin.is_haunted));
    assert_eq!(BTreeMap::from_iter(ruins), [(0, true), (2, false)].into());
    assert_eq!(server.drain_errors().count(), 0);
    assert_eq!(old.export().save_risks(&new.export()), []);
}
