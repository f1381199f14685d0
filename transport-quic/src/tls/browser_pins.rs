//! Self-signed certificates that a browser can pin, which it allows only if they last 14 days at most.

use std::fmt::{self, Display};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use netrole_io::lock;

use super::{Fingerprint, Identity};
use crate::Error;

const DAY: Duration = Duration::from_secs(86_400);
/// How long each certificate is shown.
const TERM: Duration = DAY.saturating_mul(7);
/// It is valid for this much longer at both ends, for a browser whose clock is wrong.
const MARGIN: Duration = DAY.saturating_mul(3);

#[derive(Debug)]
struct Certificates {
    term_start: SystemTime,
    current: Identity,
    next: Identity,
}

fn for_term(start: SystemTime) -> Result<Identity, Error> {
    Identity::valid_during(start - MARGIN..start + TERM + MARGIN)
}

impl Certificates {
    fn new(now: SystemTime) -> Result<Self, Error> {
        Ok(Self { term_start: now, current: for_term(now)?, next: for_term(now + TERM)? })
    }

    /// It goes by the date and not by a timer, which would stand still while the machine sleeps.
    fn renew(&mut self, now: SystemTime) -> Result<(), Error> {
        let term_end = self.term_start + TERM;
        if !(self.term_start - DAY..term_end + TERM).contains(&now) {
            *self = Self::new(now)?;
        } else if now >= term_end {
            self.current = std::mem::replace(&mut self.next, for_term(term_end + TERM)?);
            self.term_start = term_end;
        }
        Ok(())
    }
}

/// The fingerprints that a page needs in order to reach a listener without a real certificate.
///
/// The listener changes its certificate each week. The fingerprints include the next one, so they
/// are good for at least a week after they are read. They are displayed with a comma between them,
/// as `netrole-web` takes them.
///
/// ```
/// let listener = netrole_quic::listen_self_signed("127.0.0.1:0")?;
/// let pins = listener.self_sign_for_browsers()?;
/// // For each request of the page:
/// let html = format!("<body data-fingerprints='{pins}'>");
/// # Ok::<(), netrole_quic::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BrowserPins(Arc<Mutex<Certificates>>);

impl BrowserPins {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self(Arc::new(Mutex::new(Certificates::new(SystemTime::now())?))))
    }

    /// The one that is shown now, and the next.
    pub(super) fn identities(&self) -> [Identity; 2] {
        let mut certificates = lock(&self.0);
        // The margin leaves days in which to try again.
        _ = certificates.renew(SystemTime::now());
        [certificates.current.clone(), certificates.next.clone()]
    }

    /// Those of the certificate that is shown now, and of the next.
    pub fn fingerprints(&self) -> [Fingerprint; 2] {
        self.identities().map(|identity| identity.fingerprint())
    }
}

impl Display for BrowserPins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [current, next] = self.fingerprints();
        write!(f, "{current},{next}")
    }
}

#[cfg(test)]
mod tests {
    use rustls::client::WebPkiServerVerifier;
    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::UnixTime;

    use super::*;

    fn is_valid_at(identity: &Identity, time: SystemTime) -> bool {
        let (certificate, mut roots) = (&identity.0.cert[0], rustls::RootCertStore::empty());
        roots.add(certificate.clone()).unwrap();
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), crate::tls::provider());
        let time = UnixTime::since_unix_epoch(time.duration_since(SystemTime::UNIX_EPOCH).unwrap());
        let name = "localhost".try_into().unwrap();
        verifier.build().unwrap().verify_server_cert(certificate, &[], &name, &[], time).is_ok()
    }

    #[test]
    fn what_is_shown_is_valid_for_under_14_days_and_was_announced_a_week_before() {
        let start = SystemTime::UNIX_EPOCH + DAY * 20_000;
        let mut certificates = Certificates::new(start).unwrap();
        let mut announced = Vec::new();
        for day in 0..40 {
            let now = start + DAY * day;
            certificates.renew(now).unwrap();
            let Certificates { current, next, .. } = &certificates;
            announced.push([current, next].map(Identity::fingerprint));
            assert!(announced[day.saturating_sub(7) as usize].contains(&current.fingerprint()));
            assert!(is_valid_at(current, now - DAY * 2) && is_valid_at(current, now + DAY * 2));
            let days = (0..60).filter(|day| is_valid_at(current, now + DAY * *day - DAY * 30));
            assert!(days.count() <= 14);
        }
    }

    #[test]
    fn a_long_sleep_or_a_clock_that_is_set_back_gets_a_new_certificate() {
        let start = SystemTime::UNIX_EPOCH + DAY * 20_000;
        let mut certificates = Certificates::new(start).unwrap();
        for now in [start + DAY * 13, start + DAY * 100, start] {
            certificates.renew(now).unwrap();
            assert!(is_valid_at(&certificates.current, now));
        }
    }
}
