//! What a library implements to be measured on a [`Workload`].

use anyhow::Result;

use crate::measure::{JOIN_TICKS, MAX_REST_TICKS, Run, measure_run};
use crate::{Body, Figures, Scene, Workload};

/// A server and its clients in one library. It starts with the workload's actors on the server.
pub trait Contender {
    /// If so, the ticks after joining are no part of its cost.
    const SENDS_ALL_IN_EACH_TICK: bool = false;

    /// Writes the workload's last changes, reads what clients sent, and sends to them.
    fn server_tick(&mut self, workload: &Workload);
    /// Has each client read its packets and answer.
    fn client_ticks(&mut self);
    /// All that the server has sent.
    fn bytes_sent(&self) -> u64;
    /// One client's actors.
    fn held_by(&mut self, client: usize) -> Vec<Body>;
    /// Drops the server and nothing else, so that its heap can be weighed.
    fn drop_server(&mut self);
}

struct WorkloadRun<C> {
    contender: C,
    workload: Workload,
}

impl<C: Contender> Run for WorkloadRun<C> {
    const JOIN_TICKS: usize = if C::SENDS_ALL_IN_EACH_TICK { 0 } else { JOIN_TICKS };

    fn clients(&self) -> usize {
        self.workload.scene.clients
    }

    fn advance(&mut self) {
        self.workload.advance();
    }

    fn server_tick(&mut self) {
        self.contender.server_tick(&self.workload);
    }

    fn client_ticks(&mut self) {
        self.contender.client_ticks();
    }

    fn bytes_sent(&self) -> u64 {
        self.contender.bytes_sent()
    }

    fn converge(&mut self) -> Result<()> {
        self.workload.pause();
        let (mut ticks, mut client) = (0, 0);
        while client < self.clients() {
            match self.workload.check(client, self.contender.held_by(client)) {
                Ok(()) => client += 1,
                Err(difference) if ticks == MAX_REST_TICKS => return Err(difference),
                Err(_) => {
                    self.server_tick();
                    self.client_ticks();
                    ticks += 1;
                }
            }
        }
        Ok(())
    }

    fn drop_server(&mut self) {
        self.contender.drop_server();
    }
}

/// The names are those of the library and of the network.
///
/// # Errors
///
/// If a client does not converge, which makes the run void.
pub fn measure<C: Contender>(
    [library, network]: [&str; 2],
    scene: Scene,
    ticks: usize,
    start: impl FnOnce(&Workload) -> C,
) -> Result<Figures> {
    let workload = Workload::new(scene);
    let mut run = WorkloadRun { contender: start(&workload), workload };
    measure_run([library, scene.name, network], ticks, &mut run)
}
