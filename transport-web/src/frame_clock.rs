//! Keeps a client updating while its tab gets no frames.

use std::cell::Cell;
use std::fmt::{self, Debug};
use std::rc::Rc;
use std::time::Duration;

use js_sys::Array;
use wasm_bindgen::JsValue;
use web_sys::{Blob, BlobPropertyBag, Url, Worker};
use web_time::Instant;

use crate::Error;
use crate::js::{self, Subscription};

const INTERVAL: Duration = Duration::from_millis(100);
/// A shorter gap between frames is a slow machine, which needs no more work.
const MAX_FRAME_TIME: Duration = Duration::from_millis(250);

/// Times a game's frames, and stands in for them when they stop.
///
/// A browser draws no frames for a hidden tab and slows its timers, so a client that updates only in
/// frames would time out. This calls a function ten times a second meanwhile, from a worker's timer.
/// If the browser freezes the tab altogether, a [resumable](netrole::Client::resumable) client
/// carries on when it thaws.
///
/// ```no_run
/// use std::cell::RefCell;
/// use std::rc::Rc;
///
/// use netrole::Client;
/// use netrole_web::FrameClock;
///
/// # async fn next_frame() {}
/// async fn play(client: Client) -> Result<(), netrole_web::Error> {
///     let client = Rc::new(RefCell::new(client));
///     let hidden = Rc::clone(&client);
///     let clock = FrameClock::new(move |dt| hidden.borrow_mut().update(dt))?;
///     loop {
///         client.borrow_mut().update(clock.frame());
///         // Read input and draw.
///         next_frame().await;
///     }
/// }
/// ```
pub struct FrameClock {
    times: Rc<Times>,
    worker: Worker,
    script_url: String,
    _ticks: Subscription,
}

struct Times {
    last_frame: Cell<Instant>,
    last_update: Cell<Instant>,
}

impl Times {
    fn take_dt(&self) -> Duration {
        let now = Instant::now();
        now - self.last_update.replace(now)
    }
}

/// Also returns the URL of its script.
fn start_worker() -> Result<(Worker, String), JsValue> {
    let script = format!("setInterval(() => postMessage(0), {})", INTERVAL.as_millis());
    let options = BlobPropertyBag::new();
    options.set_type("text/javascript");
    let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&script.into()), &options)?;
    let url = Url::create_object_url_with_blob(&blob)?;
    Ok((Worker::new(&url)?, url))
}

impl FrameClock {
    /// `without_frames` is given the time since its last call or the last frame, whichever was
    /// later. It should update the client, let go of the player's input, and drain what the game
    /// drains in a frame.
    ///
    /// # Errors
    ///
    /// If the browser will not make a worker. Under a content security policy without
    /// `worker-src blob:` it may instead say so only in its console, and never run the worker.
    pub fn new(mut without_frames: impl FnMut(Duration) + 'static) -> Result<Self, Error> {
        let (worker, script_url) =
            start_worker().map_err(|error| Error::Worker(js::describe(&error)))?;
        let now = Instant::now();
        let times = Rc::new(Times { last_frame: Cell::new(now), last_update: Cell::new(now) });
        let shared = Rc::clone(&times);
        let ticks = Subscription::new(&worker, "message", move |_: JsValue| {
            // Ticks pile up behind a long task, and one of them is enough.
            if shared.last_frame.get().elapsed() > MAX_FRAME_TIME
                && shared.last_update.get().elapsed() > INTERVAL / 2
            {
                without_frames(shared.take_dt());
            }
        });
        Ok(Self { times, worker, script_url, _ticks: ticks })
    }

    /// Call it once in each frame. It returns the `dt` for that frame's `update`.
    pub fn frame(&self) -> Duration {
        self.times.last_frame.set(Instant::now());
        self.times.take_dt()
    }
}

impl Drop for FrameClock {
    fn drop(&mut self) {
        self.worker.terminate();
        _ = Url::revoke_object_url(&self.script_url);
    }
}

impl Debug for FrameClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameClock").finish_non_exhaustive()
    }
}
