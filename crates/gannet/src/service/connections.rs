//! Accepting connections, and ending them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;

use super::Service;
use super::body::PATIENCE;
use crate::status::note;

const MOST_CONNECTIONS: u64 = 8192;
/// The descriptors that are kept for files, and for telling more clients to come back later.
const SPARE_FILES: u64 = 256;
const LONGEST_HEAD: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(30);
const FULL: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

impl Service {
    /// Serves until a signal asks to stop, and then finishes the requests in hand.
    pub fn run(self, listener: std::net::TcpListener) -> Result<()> {
        // A panic over one request fails that request alone.
        std::panic::set_hook(Box::new(|panic| note(&format!("gannet: internal error: {panic}"))));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(rayon::current_num_threads())
            .enable_all()
            .build()?;
        listener.set_nonblocking(true)?;
        let outcome = runtime.block_on(Arc::new(self).accept(listener));
        runtime.shutdown_background();
        outcome
    }

    async fn accept(self: Arc<Self>, listener: std::net::TcpListener) -> Result<()> {
        let files = rlimit::increase_nofile_limit(MOST_CONNECTIONS + SPARE_FILES)?;
        let most = files.saturating_sub(SPARE_FILES).clamp(16, MOST_CONNECTIONS);
        let [slots, refusals] = [most, SPARE_FILES / 2].map(|count| Arc::new(Semaphore::new(count as usize)));
        let (listener, stopping) = (TcpListener::from_std(listener)?, watch::Sender::new(()));
        let mut stop = std::pin::pin!(self.clone().watch_signals()?);
        note(&format!("listening on http://{}", listener.local_addr()?));
        self.corrections
            .iter()
            .for_each(|table| note(&format!("corrections go to {}", table.path.display())));
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut stop => break,
            };
            let Ok((mut stream, _)) = accepted else {
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            if let Ok(slot) = slots.clone().try_acquire_owned() {
                let conversation = self.clone().converse(stream, stopping.subscribe());
                tokio::spawn(async move { (conversation.await, slot) });
            } else if let Ok(slot) = refusals.clone().try_acquire_owned() {
                self.metrics.count_request("other", hyper::StatusCode::SERVICE_UNAVAILABLE, Duration::ZERO);
                tokio::spawn(async move { (stream.write_all(FULL).await, close(stream).await, slot) });
            }
        }
        drop(listener);
        stopping.send_replace(());
        if timeout(LONGEST_SHUTDOWN, stopping.closed()).await.is_err() {
            note("some requests were still unfinished after 30 seconds");
        }
        Ok(())
    }

    async fn converse(self: Arc<Self>, mut stream: TcpStream, mut stopping: watch::Receiver<()>) {
        // Whatever fails here is the client's affair.
        let _ = stream.set_nodelay(true);
        {
            let mut timed = TimeoutStream::new(&mut stream);
            timed.set_write_timeout(Some(PATIENCE));
            let answer = service_fn(|request| async { Ok::<_, !>(self.answer(request).await) });
            let mut connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(PATIENCE)
                .max_buf_size(LONGEST_HEAD)
                .half_close(true)
                .serve_connection(TokioIo::new(Box::pin(timed)), answer);
            tokio::select! {
                _ = &mut connection => {}
                _ = stopping.changed() => {
                    std::pin::Pin::new(&mut connection).graceful_shutdown();
                    let _ = connection.await;
                }
            }
        }
        close(stream).await;
    }

    /// Reloads on SIGHUP, and ends on SIGTERM or SIGINT.
    #[cfg(unix)]
    fn watch_signals(self: Arc<Self>) -> Result<impl Future<Output = ()>> {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut hangups, mut ends, mut interrupts) = (
            signal(SignalKind::hangup())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        );
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                let live = self.live.clone();
                // It has been noted.
                let _ = tokio::task::spawn_blocking(move || live.reload()).await;
            }
        });
        Ok(async move {
            tokio::select! { _ = ends.recv() => {}, _ = interrupts.recv() => {} }
        })
    }

    #[cfg(not(unix))]
    fn watch_signals(self: Arc<Self>) -> Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }
}

/// Closing with bytes unread resets the connection, and the client would never see its refusal.
async fn close(mut stream: TcpStream) {
    if stream.shutdown().await.is_ok() {
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
