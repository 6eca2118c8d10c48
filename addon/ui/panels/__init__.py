"""The sidebar. Its first view serves a first shot, and six closed sections follow in the order of the work."""

from . import clips, keys, main, setup, staging, style, takes

SECTIONS = (
    keys.LMAIK_PT_targets,
    staging.LMAIK_PT_staging,
    style.LMAIK_PT_manner,
    clips.LMAIK_PT_restyle,
    takes.LMAIK_PT_takes,
    setup.LMAIK_PT_bones,
)
CLASSES = (main.LMAIK_PT_main, style.LMAIK_PT_result, *SECTIONS)
