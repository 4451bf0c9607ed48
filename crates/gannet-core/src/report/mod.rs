//! Reports: each one HTML page that loads nothing, runs no script and links nowhere.

mod charts;
mod costs;
mod evaluation;
mod studies;

use maud::{DOCTYPE, Html, html};

fn page(title: &str, subtitle: &str, sections: Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body {
                header { h1 { (title) } p { (subtitle) } }
                main { (sections) }
            }
        }
    };
    page.into_string()
}

fn card(title: &str, content: Html) -> Html {
    html! { section { h2 { (title) } (content) } }
}

fn wide_card(title: &str, content: Html) -> Html {
    html! { section.wide { h2 { (title) } (content) } }
}

/// A table whose first row is its heading.
fn table(cells: &[Vec<String>]) -> Html {
    html! {
        table {
            @for (index, row) in cells.iter().enumerate() {
                tr { @for cell in row { @if index == 0 { th { (cell) } } @else { td { (cell) } } } }
            }
        }
    }
}
