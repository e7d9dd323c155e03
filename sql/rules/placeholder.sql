-- Whether a name stands in for a missing artist, such as "Unknown Artist". Spaces and invisible
-- characters do not count. The first test spares most names the slow second.
CREATE OR REPLACE TEMP MACRO is_placeholder(name) AS CASE
    WHEN contains(lower(name), 'un') OR contains(lower(name), 'art') OR contains(lower(name), 'interpr')
    THEN regexp_replace(lower(name), '[\pZ\pC]', '', 'g') IN (
        'unknownartist', '[unknown]', '<unknown>', '(unknown)', '[unknownartist]', '<unknownartist>',
        '<untagged>', '[noartist]', 'variousartists', 'variousartist', '[variousartists]',
        'verschiedeneinterpreten', 'unbekannterinterpret', 'unbekannterkünstler', 'artistesdivers',
        'multi-interprètes', 'artisteinconnu', 'variosartistas', 'váriosartistas', 'artistadesconocido',
        'artistadesconhecido', 'artistivari', 'artistasconosciuto')
    ELSE false END;
