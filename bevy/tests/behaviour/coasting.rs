//! Bodies that mostly keep their course, whose updates a client reads and writes by its shortest way.

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::support::*;

#[derive(Component, Replicate, Default, Clone, Copy, Debug)]
struct Body {
    #[replicate(location, quantize(step = 0.01))]
    at: Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    speed: Vec3,
    #[replicate]
    turns: u32,
}

impl Body {
    fn steps(&self) -> (IVec3, IVec3, u32) {
        ((self.at * 100.0).round().as_ivec3(), (self.speed * 100.0).round().as_ivec3(), self.turns)
    }
}

fn speed(random: &mut Pcg32) -> Vec3 {
    let axes = [0; 3].map(|_| (random.next_u32() % 1000) as f32 / 100.0 - 5.0);
    Vec3::from_array(axes) * (random.next_u32() % 3) as f32
}

#[test]
fn a_copy_has_only_values_that_the_server_had_on_any_link_and_across_resumes() {
    let mut sim = Sim::new(|app| _ = base(app).replicate::<Body>(), ServerConfig::default(), 3);
    let config = ClientConfig::default;
    let clients = [
        (Link::new(), config()),
        (lossy(), config()),
        (slow().loss(0.03).reorder(0.1, Duration::from_millis(80)), config()),
        (slow().burst_loss(0.02, Duration::from_millis(700)), config()),
        (slow().loss(0.02), config().bandwidth(2500)),
    ]
    .map(|(link, config)| sim.dial_resumable(link, config));
    sim.run(90);
    let random = &mut Pcg32::new(1, 1);
    let new = |sim: &mut Sim, random: &mut Pcg32| {
        (spawn(sim, Body { speed: speed(random), ..default() }), Vec::new())
    };
    let mut bodies = Vec::from_iter((0..140).map(|_| new(&mut sim, random)));
    for tick in 0..300 {
        for (entity, past) in &mut bodies {
            let luck = random.next_u32() % 1000;
            match luck {
                0..3 => {
                    sim.server_mut().despawn(*entity);
                    (*entity, *past) = new(&mut sim, random);
                }
                3..6 => _ = sim.server_mut().entity_mut(*entity).insert(Health(tick)),
                6..8 => _ = sim.server_mut().entity_mut(*entity).remove::<Health>(),
                _ => {}
            }
            let mut body = sim.server_mut().get_mut::<Body>(*entity).unwrap();
            match luck {
                8..18 => body.speed = speed(random),
                18..22 => body.turns += 1,
                22..26 => body.at.x += 3.0,
                _ => {}
            }
            if luck < 980 {
                body.at = ((body.at + body.speed / 30.0) * 100.0).round() / 100.0;
            }
            past.push(body.steps());
        }
        if tick == 150 {
            clients.iter().for_each(|id| sim.break_connection(*id));
        }
        sim.run(1);
        for (entity, past) in &bodies {
            for body in clients.iter().filter_map(|id| seen::<Body>(&sim, *entity, *id)) {
                assert!(past.contains(&body.steps()), "tick {tick}: {body:?}");
            }
        }
    }
    sim.settle().unwrap();
    assert_eq!(clients.map(|id| count::<Body>(sim.client_mut(id))), [bodies.len(); 5]);
}
