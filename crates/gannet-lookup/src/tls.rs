//! Which certificates HTTPS trusts.

use std::sync::LazyLock;

use reqwest::{Certificate, Client, ClientBuilder};

static SYSTEM_ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs.into_iter();
    let usable = roots.filter(|root| rustls::RootCertStore::empty().add(root.clone()).is_ok());
    usable.filter_map(|root| Certificate::from_der(&root).ok()).collect()
});

/// A client that trusts the system's authorities and `others`. The system's own verifier is not
/// used, as it may fetch addresses that a stranger's certificate names.
pub(crate) fn client(others: &[Certificate]) -> ClientBuilder {
    #[expect(deprecated, reason = "the other provider takes minutes to build")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    Client::builder().tls_certs_only(SYSTEM_ROOTS.iter().chain(others).cloned())
}
