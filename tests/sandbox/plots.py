"""Cells that each draw one figure, after PRELUDE."""

PRELUDE = """
import matplotlib.pyplot as plt, numpy as np
plt.rcdefaults()
x = np.linspace(0.1, 5, 12)
y = np.random.default_rng(0).normal(size=12)
z = np.outer(x, y)
"""
# What a cheaper way to draw is most likely to lose. A real kernel draws these for comparison.
EDGES = {
    "ticks": "plt.plot(x, y, 'o-', label='a'); plt.legend(); plt.title('T'); plt.xlabel('$x_1$')",
    "far legend": "plt.plot(x, label='a'); plt.legend(loc=(1.6, 0.5)); plt.text(-6, 7, 'far')",
    "long labels": "plt.barh(['a long name ' * 4, 'b'], [1, 2]); plt.suptitle('above', y=1.3)",
    "dark": "plt.style.use('dark_background'); plt.plot(x, y)",
    "transparent": "plt.figure(facecolor='none'); plt.axes(facecolor=(1, 0, 0, 0.2)).plot(x)",
    "light on transparent": "plt.style.use('dark_background')\n"
    "plt.figure(facecolor='none'); plt.plot(x)",
    "settings for files": "plt.rc('savefig', facecolor='red', transparent=True, dpi=30)\n"
    "plt.plot(x)",
    "placed in pixels": "plt.figure(dpi=60).figimage(z, 200, 100, zorder=3); plt.plot(x)",
    "left open": "plt.subplots(1, 2, figsize=(3, 2), layout='constrained')[1][0].imshow(z)",
    "no frame": "plt.imshow(z); plt.axis('off')",
    "only a line": "plt.figure().lines.append(plt.Line2D([0, 90], [0, 50]))",
    "only text": "plt.figure().text(0.5, 0.5, 'Jupyter shows no picture')",
}
VARIED = {
    "log": "plt.loglog(x, np.exp(x)); plt.grid(which='both'); plt.ylabel('y'); plt.title('T')",
    "offsets": "plt.plot(x + 1e6, y * 1e-9); plt.title('A wide title ' * 5); plt.xlabel('x')",
    "one formatter": "a = plt.gca(); a.plot(x * 1e8, y * 1e-9)\n"
    "a.yaxis.set_major_formatter(a.xaxis.get_major_formatter())",
    "polar": "plt.polar(x, x); plt.gca().set_thetamax(200); plt.title('T'); plt.xlabel('x')",
    "3D": "a = plt.axes(projection='3d'); a.plot(x, y, x); a.set_zlabel('z')",
    "dates": "plt.plot(np.datetime64('2020') + np.arange(12) * np.timedelta64(9, 'D'), y)\n"
    "plt.gcf().autofmt_xdate()",
    "texts": "plt.plot(x); plt.text(1, 1, 'a\\nbb', rotation=30, bbox={}, ha='right')\n"
    "plt.text(1, 2, 'a\\nbb'); plt.text(9, 3, 'to wrap ' * 9, wrap=True)\n"
    "plt.annotate(r'$\\frac{a}{b}$', (3, 2), (14, 6), arrowprops={}, color='red', alpha=0.5)",
    "colour bar": "plt.colorbar(plt.imshow(z * 1e7), label='c', extend='both')",
    "contours": "plt.clabel(plt.contour(z, 3)); plt.axis('equal'); plt.scatter(x, x, label='a')\n"
    "plt.legend(title='L')",
    "tight layout": "f, (a, b) = plt.subplots(2, sharex=True, figsize=(3, 3)); a.plot(x, y * 1e3)\n"
    "b.hist(y); a.set_ylabel('a'); b.set_ylabel('b'); f.align_labels(); f.tight_layout()",
    "constrained": "f, a = plt.subplots(layout='constrained'); a.plot(x, label='a')\n"
    "a.axis('equal'); f.legend(loc='outside right'); f.supxlabel('x')",
    "twins": "plt.plot(x); plt.twinx().plot(y); plt.ylabel('r'); plt.twiny(); plt.title('T')",
    "inner axes": "a = plt.gca(); a.plot(x); a.inset_axes((0.8, 0.8, 0.5, 0.5)).plot(y)\n"
    "a.secondary_xaxis('top', functions=(np.sinh, np.arcsinh))",
    "wide legend": "plt.plot(z[:, :2], label=['a', 'b'])\n"
    "plt.legend(bbox_to_anchor=(0, 1, 1.4, 0.2), mode='expand', ncols=2)",
    "styled ticks": "plt.plot(x, y); plt.minorticks_on(); a = plt.gca()\n"
    "a.tick_params(direction='inout', top=True, labelright=True, length=9, colors='b')\n"
    "a.get_xticklabels()[2].set(color='r', size=20); a.spines['left'].set_position(('data', 2))",
    "many ticks": "plt.semilogx(10**x, y); plt.minorticks_on(); plt.xlabel('x'); plt.ylabel('y')\n"
    "plt.tick_params(which='both', right=True, labeltop=True, labelleft=False, length=7, width=2)",
    "other fonts": "plt.rc('font', **{'sans-serif': 'DejaVu Serif'}); plt.plot(x, y)",
    "no hinting": "plt.rc('text', hinting='none', antialiased=False); plt.plot(x, y)",
    "ggplot": "plt.style.use('ggplot'); plt.boxplot(z[:, :3]); plt.table([[1, 2]], loc='top')",
    "sketch": "plt.xkcd(); plt.rc('font', family='serif'); plt.plot(x, y)",
    "note on a blank label": "plt.plot(y * 1000); label = plt.gca().yaxis.label\n"
    "plt.annotate('row', (0, 0.5), (-30, 0), label, 'offset points')",
    "moved legend": "plt.plot(x, label='a'); key = plt.legend(); key.remove()\n"
    "plt.gcf().add_artist(key)",
    "styled on drawing": "plt.plot(x); style = lambda _: plt.setp(plt.xticks()[1], color='r')\n"
    "plt.connect('draw_event', style)",
    "pie": "plt.pie(x[:3], labels=list('abc'), autopct='%d')",
    "seaborn": "import seaborn; seaborn.set_theme(); seaborn.heatmap(z[:3, :3], annot=True)",
}
