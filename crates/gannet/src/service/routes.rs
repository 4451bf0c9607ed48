//! Which request goes where.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};

use super::reply::{JSON, Refusal, Reply, Response, json, respond};
use super::{Corrections, Service, guard};

/// A body up to this size is judged sooner than it could be handed to another thread.
const INLINE: usize = 2048;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// What holds nothing of the user's, and needs no token.
const ASSETS: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page/page.js")),
    ("/cards.js", "text/javascript; charset=utf-8", include_str!("page/cards.js")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/openapi.json", JSON, include_str!("openapi.json")),
];

/// Each path, with the methods that it takes.
const ENDPOINTS: &[(&str, &str)] = &[
    ("/v1/scan", "POST"),
    ("/v1/files", "POST"),
    ("/v1/corrections", "GET, HEAD, POST"),
    ("/v1/models", "GET, HEAD"),
    ("/v1/reload", "POST"),
    ("/metrics", "GET, HEAD"),
    ("/healthz", "GET, HEAD"),
    ("/health", "GET, HEAD"),
];

/// Where slow work is done, so that it keeps no connection waiting.
#[derive(Clone, Copy)]
enum Worker {
    Pool,
    Thread,
}

impl Service {
    pub(super) async fn answer(self: &Arc<Self>, request: Request<Incoming>) -> Response {
        let (start, path) = (Instant::now(), request.uri().path());
        let mut known = ENDPOINTS.iter().copied().chain(ASSETS.iter().map(|asset| (asset.0, "GET, HEAD")));
        let (route, methods) = known.find(|&(known, _)| known == path).unwrap_or(("other", ""));
        let mut response = self.route(route, methods, request).await.unwrap_or_else(Response::from);
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(methods));
        }
        self.metrics.count_request(route, response.status(), start.elapsed());
        response
    }

    async fn route(self: &Arc<Self>, route: &str, methods: &str, request: Request<Incoming>) -> Reply {
        let (head, incoming) = request.into_parts();
        let (asset, is_health) = (ASSETS.iter().find(|asset| asset.0 == route), route.starts_with("/health"));
        if self.token.is_none() {
            guard::check_host(&head.headers)?;
        }
        if asset.is_none() {
            guard::check_origin(&head.headers)?;
            self.token
                .iter()
                .filter(|_| !is_health)
                .try_for_each(|token| guard::check_token(&head.headers, token))?;
        }
        if methods.is_empty() {
            return Err(Refusal::new(StatusCode::NOT_FOUND, "there is no such path; see /openapi.json"));
        } else if !methods.split(", ").any(|method| method == head.method) {
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("{route} takes {methods}")));
        } else if let Some(&(_, content_type, text)) = asset {
            let mut response = respond(content_type, text);
            response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
            return Ok(response);
        }
        let content_type = head.headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        // These are what a form on another site can send.
        if content_type.starts_with(b"multipart/")
            || (content_type.starts_with(b"text/plain") && route != "/v1/files")
        {
            let cause = "send JSON as application/json, and a file as the body itself (curl --data-binary)";
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
        }
        match route {
            "/v1/scan" => match self.json.read(incoming).await? {
                body if body.as_ref().len() <= INLINE => self.scan(body.as_ref()),
                body => {
                    self.hand_over(Worker::Pool, &self.batch_slots, move |own| own.scan(body.as_ref())).await
                }
            },
            "/v1/files" => {
                let query = serde_urlencoded::from_str(head.uri.query().unwrap_or_default())
                    .map_err(Refusal::malformed)?;
                let body = self.uploads.read(incoming).await?;
                self.hand_over(Worker::Thread, &self.upload_slots, move |own| own.scan_file(query, body))
                    .await
            }
            "/v1/corrections" if head.method == Method::POST => {
                let body = self.json.read(incoming).await?;
                self.hand_over(Worker::Thread, &self.disk_slots, move |own| own.correct(body.as_ref())).await
            }
            "/v1/corrections" => {
                let read = |own: &Self| own.corrections()?.read().map_err(Refusal::internal);
                self.hand_over(Worker::Thread, &self.disk_slots, move |own| {
                    Ok(respond("application/jsonl", read(own)?))
                })
                .await
            }
            "/v1/reload" => {
                let reload = |own: &Self| {
                    own.live.reload().map_err(Refusal::unusable).and_then(|()| own.describe_models())
                };
                self.hand_over(Worker::Thread, &self.disk_slots, reload).await
            }
            "/v1/models" => self.describe_models(),
            "/metrics" => Ok(respond(
                "text/plain; version=0.0.4",
                self.metrics.text(&self.live).map_err(Refusal::internal)?,
            )),
            _ => json(&json!({ "status": "ok" })),
        }
    }

    async fn hand_over(
        self: &Arc<Self>,
        worker: Worker,
        slots: &Arc<Semaphore>,
        work: impl FnOnce(&Self) -> Reply + Send + 'static,
    ) -> Reply {
        let slot = slots.clone().try_acquire_owned().map_err(|_| Refusal::overloaded())?;
        let (own, (sender, receiver)) = (self.clone(), oneshot::channel());
        let job = move || {
            let reply = catch_unwind(AssertUnwindSafe(|| work(&own)));
            drop(slot);
            // The client may have gone.
            let _ = sender.send(reply);
        };
        match worker {
            Worker::Pool => rayon::spawn_fifo(job),
            Worker::Thread => drop(tokio::task::spawn_blocking(job)),
        }
        let reply = receiver.await.ok().and_then(Result::ok);
        reply.unwrap_or_else(|| Err(Refusal::internal("internal error; the service's log has more")))
    }

    pub(super) fn corrections(&self) -> Reply<&Corrections> {
        let cause = "there is no place to store corrections; start the service with --corrections";
        self.corrections.as_ref().ok_or_else(|| Refusal::new(StatusCode::CONFLICT, cause))
    }

    fn describe_models(&self) -> Reply {
        let describe = |model: &gannet_core::Summary| json!({"kind": model.kind, "id": model.id, "learner": model.learner, "rule": model.rule});
        let ready = self.live.current();
        json(&json!({
            "version": env!("CARGO_PKG_VERSION"),
            "models": ready.models().summaries().iter().map(describe).collect::<Vec<_>>(),
            "fpr": ready.models().fpr,
            "reload_error": self.live.reloads().error,
        }))
    }
}
