# A picture is one data frame of panels and layers, which base graphics or ggplot2 then draws.

most_panels_drawn <- 12

picture_colours <- c(band = "#C6DBEF", `inner band` = "#6BAED6", line = "#08519C", ink = "grey15")

# A band runs from `lower` to `upper` at each `x`, and a bar at each `y`.
new_layer <- function(layer, x = NA, y = NA, lower = NA, upper = NA, label = NA_character_) {
  numbers <- lapply(list(x = x, y = y, lower = lower, upper = upper), as.double)
  data.frame(layer, numbers, label)
}

new_panel <- function(title, xlab, ylab, ...) data.frame(panel = title, xlab, ylab, rbind(...))

as_picture <- function(panels) {
  if (length(panels) > most_panels_drawn) {
    warn_mcerror(
      "Only the first {most_panels_drawn} of {length(panels)} panels are drawn.",
      "panels"
    )
  }
  do.call(rbind, unname(utils::head(panels, most_panels_drawn)))
}

bar_half_height <- 0.18

draw_picture <- function(picture, ...) {
  panels <- lapply(rows_by(paste(picture$panel, picture$ylab)), function(rows) picture[rows, ])
  if (length(panels) > 1) {
    shape <- if (length(panels) <= 3) c(1, length(panels)) else grDevices::n2mfrow(length(panels))
    old <- graphics::par(mfrow = shape, mar = c(4, 4, 2, 1))
    on.exit(graphics::par(old))
  }
  for (panel in panels) {
    draw_panel(panel, ...)
  }
  invisible(picture)
}

draw_panel <- function(panel, ...) {
  has_bars <- "bars" %in% panel$layer
  ends <- c(panel$lower, panel$upper)
  frame <- list(
    x = range(panel$x, if (has_bars) ends, finite = TRUE),
    y = range(if (has_bars) c(panel$y - 0.3, panel$y + 0.2) else c(panel$y, ends), finite = TRUE),
    type = "n",
    main = panel$panel[[1]],
    xlab = panel$xlab[[1]],
    ylab = panel$ylab[[1]],
    yaxt = if (has_bars) "n" else "s",
    font.main = 1,
    cex.main = 1
  )
  do.call(plot, utils::modifyList(frame, list(...)))
  for (name in unique(panel$layer)) {
    draw_layer(name, panel[panel$layer == name, ])
  }
}

draw_layer <- function(name, rows) {
  x <- rows$x
  y <- rows$y
  switch(
    name,
    line = graphics::lines(x, y, col = picture_colours[["line"]], lwd = 1.5),
    points = graphics::points(x, y, pch = 20, cex = 0.7, col = picture_colours[["ink"]]),
    text = graphics::text(x, y, rows$label, adj = 0, cex = 0.85),
    bars = graphics::rect(
      rows$lower,
      y - bar_half_height,
      rows$upper,
      y + bar_half_height,
      col = picture_colours[["inner band"]],
      border = NA
    ),
    graphics::polygon(
      c(x, rev(x)),
      c(rows$lower, rev(rows$upper)),
      col = picture_colours[[name]],
      border = NA
    )
  )
}

# Facets share their axes' titles, so titles that differ go in the strips.
ggplot_picture <- function(picture) {
  shared <- nrow(unique(picture[c("xlab", "ylab")])) == 1
  strips <- paste0(
    picture$panel,
    if (!shared) paste0("\n", picture$ylab, "\nagainst ", picture$xlab)
  )
  picture$panel <- factor(strips, unique(strips))
  has_bars <- "bars" %in% picture$layer
  ggplot2::ggplot(picture) +
    lapply(unique(picture$layer), function(name) {
      ggplot_layer(name, picture[picture$layer == name, ])
    }) +
    ggplot2::facet_wrap("panel", scales = "free") +
    ggplot2::labs(x = if (shared) picture$xlab[[1]], y = if (shared) picture$ylab[[1]]) +
    ggplot2::theme_bw() +
    if (has_bars) ggplot2::scale_y_continuous(breaks = NULL)
}

ggplot_layer <- function(name, rows) {
  geom <- function(make, columns, ...) {
    make(do.call(ggplot2::aes, lapply(columns, as.name)), rows, ...)
  }
  place <- c(x = "x", y = "y")
  rows$bottom <- rows$y - bar_half_height
  rows$top <- rows$y + bar_half_height
  switch(
    name,
    line = geom(ggplot2::geom_line, place, colour = picture_colours[["line"]]),
    points = geom(ggplot2::geom_point, place, size = 0.8, colour = picture_colours[["ink"]]),
    text = geom(ggplot2::geom_text, c(place, label = "label"), hjust = 0, size = 3),
    bars = geom(
      ggplot2::geom_rect,
      c(xmin = "lower", xmax = "upper", ymin = "bottom", ymax = "top"),
      fill = picture_colours[["inner band"]]
    ),
    geom(
      ggplot2::geom_ribbon,
      c(x = "x", ymin = "lower", ymax = "upper"),
      fill = picture_colours[[name]]
    )
  )
}
