"""The English for the usual words in the names of columns."""

import re
import unicodedata

# German, French, Spanish, Italian, Portuguese and Dutch, without accents. Singular and plural differ where it matters.
_TRANSLATIONS = {
    "price": "preis verkaufspreis angebotspreis prix tarif precio pvp prezzo preco prijs actieprijs",
    "regular": "regularer regulier reguliere normal normale listino",
    "sale": "promo rebajado oferta offerta promocional vente venta vendita venda",
    "category": "kategorie warengruppe categorie categoria",
    "categories": "kategorien categorias categorieen",
    "tags": "schlagworter schlagworte etiquettes etiquetas etichette",
    "brand": "marke marken hersteller marque marques marca marcas merk merken fabricant fabricante",
    "description": "beschreibung kurzbeschreibung descripcion descrizione descricao beschrijving omschrijving",
    "short": "courte corta breve curta korte",
    "name": "nom nombre nome naam",
    "title": "titel titre titulo titolo",
    "image": "bild bilder imagen imagenes immagine immagini imagem imagens afbeelding afbeeldingen foto",
    "type": "typ tipo",
    "color": "colour farbe couleur colore cor kleur",
    "colors": "colours farben couleurs colores colori cores kleuren",
    "size": "grosse taille talla taglia tamanho maat",
    "sizes": "grossen tailles tallas taglie tamanhos maten",
    "material": "matiere materiale materiaal",
    "weight": "gewicht poids peso",
    "year": "jahr erscheinungsjahr annee ano anno jaar",
    "date": "datum erscheinungsdatum fecha data",
    "created": "erstellt angelegt cree creado creato criado aangemaakt",
    "author": "autor auteur autore",
    "publisher": "verlag editeur editorial editore editora uitgever",
    "language": "sprache langue idioma lingua taal",
    "country": "land pays pais paese",
    "series": "serie reihe reeks",
    "genre": "genero genere",
    "published": "veroffentlicht publie publicado pubblicato gepubliceerd",
    "active": "aktiv actif activo attivo ativo actief",
    "status": "statut estado stato",
    "visibility": "sichtbarkeit visibilite visibilidad visibilita visibilidade zichtbaarheid",
    "catalog": "catalogue katalog catalogo catalogus",
    "stock": "bestand lager lagerbestand inventario existencias magazzino estoque voorraad",
    "availability": "vorratig verfugbar verfugbarkeit lieferbar disponible disponibilite disponibilidad disponibile",
    "quantity": "qty menge quantite cantidad quantita quantidade aantal",
    "parent": "ubergeordnetes superior padre genitore ascendente hoofd",
    "product": "produkt artikel produit producto prodotto produto",
    "sku": "artikelnummer ugs",
    "attribute": "attribut atributo attributo attribuut eigenschap",
    "value": "wert valeur valor valore waarde",
    "on": "am",
    "in": "im en em op nel dans",
    "of": "de di del du",
    "cost": "kosten ek einkaufspreis cout achat coste costo custo inkoopprijs",
    "supplier": "lieferant lieferanten fournisseur proveedor proveedores fornitore fornecedor leverancier",
}
_ENGLISH = {word: english for english, words in _TRANSLATIONS.items() for word in words.split()}


def english_word(word: str) -> str:
    """`catégorie` gives `category`. An unknown word only loses its accents."""
    word = without_accents(word)
    return _ENGLISH.get(word, word)


def english_name(name: str) -> str:
    """A column's name in lower case, with spaces between its words: `Erstellt_am` gives `created on`."""
    return " ".join(map(english_word, re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())))


def without_accents(text: str) -> str:
    """`é` becomes `e`."""
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
