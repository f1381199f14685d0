//! A server's certificate and key.

use std::fmt::{self, Debug};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{Error, Fingerprint};

/// What a server proves itself with. `Debug` shows only its fingerprint.
pub struct Identity {
    pub(crate) chain: Vec<CertificateDer<'static>>,
    pub(crate) key: PrivateKeyDer<'static>,
}

/// A new certificate and its key, as one PEM text.
fn generate() -> Result<String, Error> {
    // P-256 signs several times faster than P-384, and browsers can pin it.
    let key =
        rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::certificate)?;
    let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])
        .and_then(|params| params.self_signed(&key));
    Ok(certificate.map_err(Error::certificate)?.pem() + &key.serialize_pem())
}

/// Never replaces a file, and leaves none that is half written.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| _ = fs::remove_file(path))
}

impl Identity {
    /// A new self-signed identity, which clients must pin.
    ///
    /// # Errors
    ///
    /// If the system gives no random numbers.
    pub fn self_signed() -> Result<Self, Error> {
        let pem = generate()?;
        Self::from_pem(pem.as_bytes(), pem.as_bytes())
    }

    /// An identity from a certificate chain, the server's own first, and its private key. One text
    /// that has both may be given twice.
    ///
    /// # Errors
    ///
    /// If either is missing or malformed.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Error> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain)
            .collect::<Result<_, _>>()
            .map_err(Error::certificate)?;
        if chain.is_empty() {
            return Err(Error::certificate("there is no PEM certificate"));
        }
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|error| Error::certificate(format!("its key: {error}")))?;
        Ok(Self { chain, key })
    }

    /// The identity in a PEM file that has both the chain and the key. If there is no such file, a
    /// self-signed one is written there, so that a server keeps its fingerprint over restarts.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or written, or holds something else. It is never overwritten.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file_error = |error| Error::File(path.to_owned(), error);
        if !path.try_exists().map_err(file_error)? {
            write_private(path, &generate()?).map_err(file_error)?;
        }
        let pem = fs::read(path).map_err(file_error)?;
        Self::from_pem(&pem, &pem)
            .map_err(|error| file_error(io::Error::new(io::ErrorKind::InvalidData, error)))
    }

    /// What clients give to [`Trust::Pinned`](crate::Trust::Pinned).
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.chain[0])
    }
}

impl Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.fingerprint()).finish()
    }
}
