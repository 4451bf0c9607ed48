//! A page: where it leads, how it is served, and what it holds.

use gannet_url::lookup::{Answer, Spared, Subject};

use crate::failure::{Failure, counted};
use crate::html::{Markup, site};
use crate::web::{Purpose, Visit, Web};

pub(crate) async fn answer(web: &Web, subject: &Subject, spared: Spared<'_>) -> Answer {
    let mut start = subject.url.clone();
    let mut visit = web.visit(&start, Purpose::Page, spared).await;
    let is_unreached = visit.redirects.is_empty() && matches!(visit.reply, Err(Failure::Connection));
    if is_unreached && !subject.has_scheme && start.set_scheme("http").is_ok() {
        visit = web.visit(&start, Purpose::Page, spared).await;
    }
    let Visit { redirects, has_bad_certificate, reply } = visit;
    let end = redirects.last().unwrap_or(&start);
    let hosts: Vec<&str> = redirects.iter().map(|url| url.host_str().unwrap_or(url.scheme())).collect();
    let mut phrases =
        Vec::from_iter((!hosts.is_empty()).then(|| format!("redirects to {}", hosts.join(" then "))));
    phrases.extend(has_bad_certificate.then(|| "invalid certificate".to_owned()));

    let mut answer = Answer::default();
    match reply {
        Err(failure) => phrases.push(Answer::from(failure).found),
        Ok(reply) => {
            phrases.push(format!("status {}", reply.status.as_u16()));
            answer.values.push(("http_status", reply.status.as_u16().into()));
            // An error page or a bot check says nothing of what a visitor would get.
            if !reply.body.is_empty() {
                answer.values.extend([
                    ("time_response", reply.time.as_secs_f32()),
                    ("qty_redirects", redirects.len() as f32),
                    ("tls_ssl_certificate", f32::from(end.scheme() == "https" && !has_bad_certificate)),
                    ("leaves_domain", f32::from(site(end) != site(&start))),
                ]);
            }
            if reply.is_html() {
                let own = site(if subject.is_shortener() { end } else { &start });
                let markup = Markup::read(&reply.body, end, own);
                answer.values.extend(markup.columns(own));
                answer.text = markup.short_title();
                phrases.extend(describe(&markup));
            }
        }
    }
    Answer {
        found: phrases.join(", "),
        redirects: redirects.into_iter().map(String::from).collect(),
        ..answer
    }
}

fn describe(markup: &Markup) -> impl Iterator<Item = String> {
    let counts = [
        (markup.password_fields, "password field", "password fields"),
        (markup.outside_forms, "form sent elsewhere", "forms sent elsewhere"),
        (markup.iframes, "iframe", "iframes"),
    ];
    let title = markup.short_title().map_or("no title".into(), |title| format!("titled \"{title}\""));
    let present = counts.into_iter().filter(|&(count, ..)| count > 0);
    [title].into_iter().chain(present.map(|(count, one, many)| counted(count as usize, one, many)))
}
